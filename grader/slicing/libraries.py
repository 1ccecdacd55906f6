"""What the calls of well-known libraries do. Whatever is not known here is always run."""

import re
from typing import NamedTuple

from grader.protocol.messages import NUMPY_RANDOM, OTHER_RANDOM


class Behaviour(NamedTuple):
    changes_process: bool = False
    """It writes a file or changes a setting, or nothing is known of it."""
    changes_receiver: bool = False
    changes_arguments: bool = False
    draws: frozenset[str] = frozenset()
    """The global generators from which it is meant to draw."""
    may_draw: bool = False
    """It may draw from one on the side, as a model's `fit` may."""
    is_fresh: bool = False
    """Its result shares nothing with its arguments."""
    plots: bool = False
    """It draws on the current figure, or on one that it is given."""
    only_learns: bool = False
    """Its receiver may keep the arguments, but never changes them."""
    is_consumed: bool = False
    """Merely using its result changes that, as with an iterator or a generator of numbers."""


def _words(text: str) -> re.Pattern[str]:
    return re.compile("|".join(text.split()))


_PLOTTING = _words("matplotlib mpl_toolkits seaborn plotly altair ipywidgets IPython")
_COMPUTING = _words("""
    builtins math cmath statistics fractions itertools functools operator collections copy string re
    time datetime pprint textwrap tqdm random numpy scipy pandas sklearn statsmodels sympy
""")
_WRITES_OR_SETS = _words(r"""
    .*save.* .*write.* .*dump.* .*memmap.* tofile to_(csv|excel|json|pickle|parquet|feather|hdf|sql)
    to_(html|latex|markdown|string|stata|xml|clipboard|orc) export.* fetch_.* HDFStore File open
    (re)?set(err.*|bufsize|_printoptions|_option|_config|_theme|_style|_context|_palette|_cmap)
    set_(color_codes|matplotlib_.*|state|string_function|backend) setstate set rc.* use switch_.*
    register.* init_.* enable_.* var ion ioff xkcd __.* embed get_ipython
""")
_CHANGES_ARGUMENTS = _words("""
    shuffle copyto put.* place fill_diagonal at setattr delattr setitem delitem setp inplace_.*
    i(add|sub|mul|truediv|floordiv|mod|pow|matmul|and|or|xor|concat) update_wrapper methodcaller
""")
_IN_PLACE_OPTIONS = _words("out inplace overwrite.* copy copy_X file buf buffer")
_CONSUMED = _words("""
    iter map zip filter enumerate reversed defaultdict nditer ndenumerate finditer lru_cache cache
    default_rng RandomState Generator Random SeedSequence iter.* tqdm trange
""")
_FRESH_BUILTINS = _words("len range int float complex bool str repr round print display isinstance")
_VIEWS = _words("""
    as.*array.* as_strided asmatrix mat matrix array masked.* require reshape ravel transpose
    squeeze atleast_.* .*split broadcast.* flip.* rot90 diag.* .*axes .*axis real.* imag expand_dims
    einsum frombuffer .*view.* ndarray nditer nan_to_num trim_zeros ix_ meshgrid unstack vectorize
    frompyfunc
""")
_READING_METHODS = _words("""
    all any arg.* astype clip conj.* copy cum.* diagonal dot flatten item max mean min nonzero prod
    ravel repeat reshape round squeeze std sum swapaxes take tolist to_(numpy|list|dict|frame)
    toarray trace transpose var abs agg.* apply assign corr count cov describe diff drop.* fillna
    groupby head idx.* info isin isna isnull iter.* map median melt merge mode
    n(largest|smallest|unique) notna pivot.* quantile query rank rename replace resample reset_index
    rolling select_dtypes set_index shift sort_(values|index) stack tail unique unstack value_counts
    where predict.* transform inverse_transform score.* decision_function summary pdf cdf pmf ppf sf
    subs evalf format join split.* strip lower upper startswith endswith get keys values items index
""")
_CHANGING_METHODS = _words("""
    append.* extend.* insert add .*update pop.* remove discard clear sort reverse setdefault fill
    .*fit fit_.* send read.* write.* shuffle __.*
""")
_DRAWING_METHODS = _words("""
    plot.* scatter.* hist.* bar barh box.* pie kde line imshow matshow contour.* pcolor.* quiver
    stem errorbar fill_between.* ax[hv](line|span) [hv]lines loglog semilog. annotate text legend
    grid axis set_(title|.label|.lim.*|.ticks|.ticklabels|.scale|aspect|axis_off)
    add_(subplot|axes|patch) colorbar suptitle tight_layout subplots.* tick_params twin. view_init
    show arrow
""")


def is_known(library: str) -> bool:
    top = library.partition(".")[0]
    return bool(_PLOTTING.fullmatch(top) or _COMPUTING.fullmatch(top))


def is_slow(library: str) -> bool:
    """Whether code that uses `library` is likely to take longer than it takes to analyse."""
    top = library.partition(".")[0]
    return bool(_PLOTTING.fullmatch(top)) or top in ("sklearn", "statsmodels")


def of_function(path: str, options: set[str]) -> Behaviour:
    """The behaviour of the function with the dotted name `path`, given these keyword `options`."""
    parts = path.split(".")
    top, name = parts[0], parts[-1]
    is_harmless = (top, name) in (("builtins", "set"), ("numpy", "var"))
    is_setting = any(part in ("rcParams", "options", "style", "core") for part in parts[1:-1])
    if not is_known(top) or is_setting or (_WRITES_OR_SETS.fullmatch(name) and not is_harmless):
        return Behaviour(changes_process=True, changes_arguments=True, may_draw=True)
    draws: set[str] = set()
    if top == "random" or (name in ("default_rng", "RandomState") and "<argument>" not in options):
        draws = {OTHER_RANDOM}
    elif "random" in parts[:-1] and not _CONSUMED.fullmatch(name):
        draws = {NUMPY_RANDOM}
    is_plot = bool(_PLOTTING.fullmatch(top)) and top not in ("ipywidgets", "IPython")
    is_fresh = _FRESH_BUILTINS.fullmatch(name) if top == "builtins" else top in ("math", "numpy")
    return Behaviour(
        changes_arguments=_is_in_place(name, options),
        draws=frozenset(draws),
        may_draw=top in ("scipy", "sklearn", "statsmodels", "seaborn", "sympy", "pandas"),
        plots=is_plot,
        is_fresh=is_plot or (bool(is_fresh) and not _VIEWS.fullmatch(name)),
        is_consumed=top == "itertools" or bool(_CONSUMED.fullmatch(name)),
    )


def of_method(name: str, options: set[str]) -> Behaviour:
    """The behaviour of a method of an object that Python or a known library made."""
    if _WRITES_OR_SETS.fullmatch(name) and name not in ("var", "set"):
        return Behaviour(changes_process=True, changes_receiver=True, may_draw=True)
    is_in_place = _is_in_place(name, options)
    is_drawing = bool(_DRAWING_METHODS.fullmatch(name))
    only_reads = is_drawing or _READING_METHODS.fullmatch(name) or name in ("rvs", "sample")
    return Behaviour(
        changes_receiver=is_in_place or not only_reads,
        changes_arguments=is_in_place,
        may_draw=not is_drawing,
        draws=frozenset([NUMPY_RANDOM] if name == "rvs" and "random_state" not in options else []),
        is_fresh=is_drawing,
        plots=is_drawing,
        only_learns=name in ("fit", "partial_fit", "fit_predict", "fit_transform"),
        is_consumed=bool(_CONSUMED.fullmatch(name)),
    )


def is_changing_method(name: str) -> bool:
    """Whether an attribute of this name is a method that changes its object, and not data."""
    return bool(_CHANGING_METHODS.fullmatch(name))


def _is_in_place(name: str, options: set[str]) -> bool:
    return bool(_CHANGES_ARGUMENTS.fullmatch(name)) or any(
        map(_IN_PLACE_OPTIONS.fullmatch, options)
    )
