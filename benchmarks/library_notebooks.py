"""The cells of a notebook for each library, for `sweep.py`. All of them succeed in Jupyter."""

DATA = """
import numpy as np, pandas as pd
rng = np.random.default_rng(0)
X = rng.normal(size=(60, 20)); y = (X[:, 0] > 0) * 1
frame = pd.DataFrame({'a': X[:, 0], 'b': X[:, 1], 'kind': y})
"""

NOTEBOOKS = {
    "multiprocessing": [
        "import multiprocessing as mp, concurrent.futures as cf, asyncio, getpass",
        "with mp.Pool() as pool: pool.map(abs, range(9))",
        "with mp.get_context('spawn').Pool(2) as pool: pool.map(abs, range(9))",
        "with mp.get_context('forkserver').Pool(2) as pool: pool.map(abs, range(9))",
        "with cf.ProcessPoolExecutor() as pool: list(pool.map(abs, range(9)))",
        "with mp.Manager() as m, mp.Pool(2) as pool: pool.map(m.list().append, range(9))",
        "queue = mp.Queue(); mp.Process(target=queue.put, args=[1]).start(); queue.get()",
        "from multiprocessing.shared_memory import ShareableList\nShareableList([1]).shm.unlink()",
        "mp.Array('d', 3)[0] = mp.Value('d', 1).value",
        "await asyncio.to_thread(getpass.getuser)",
    ],
    "joblib": [
        DATA,
        "from joblib import Memory, Parallel, delayed, dump, load",
        "Parallel(n_jobs=-1)(delayed(np.sum)(np.ones(300_000)) for _ in range(4))",
        "Parallel(2, backend='multiprocessing')(delayed(abs)(k) for k in range(4))",
        "Parallel(2, prefer='threads')(delayed(abs)(k) for k in range(4))",
        "Memory('cache', verbose=0).cache(np.linalg.pinv)(X)",
        "dump(X, 'x.gz'); load('x.gz')",
    ],
    "sklearn": [
        DATA,
        "from sklearn import cluster, datasets, decomposition, ensemble, linear_model, manifold",
        "from sklearn import metrics, mixture, model_selection, neighbors, neural_network, svm",
        "datasets.load_iris(as_frame=True)",
        "cluster.KMeans(2).fit(X), cluster.DBSCAN(n_jobs=-1).fit(X)",
        "neighbors.KNeighborsClassifier(n_jobs=2).fit(X, y).predict(X)",
        "ensemble.HistGradientBoostingClassifier(max_iter=3).fit(X, y)",
        "ensemble.RandomForestClassifier(5, n_jobs=-1).fit(X, y).predict(X)",
        "mixture.GaussianMixture(2).fit(X), decomposition.PCA(2).fit(X)",
        "manifold.TSNE(perplexity=5).fit_transform(X), metrics.silhouette_score(X, y)",
        "neural_network.MLPClassifier(max_iter=5).fit(X, y)",
        "model_selection.GridSearchCV(svm.SVC(), {'C': [1, 2]}, n_jobs=-1).fit(X, y)",
        "model_selection.cross_val_score(cluster.KMeans(2), X, n_jobs=2, error_score='raise')",
    ],
    "numba": [
        "import numba, numpy as np",
        "@numba.njit(cache=True)\ndef twice(x): return 2 * x\ntwice(1)",
        "@numba.njit(parallel=True)\ndef total(x): return (x * x).sum()\ntotal(np.ones(99))",
        "@numba.vectorize(['f8(f8)'], cache=True)\ndef half(x): return x / 2\nhalf(np.ones(3))",
        "numba.set_num_threads(1); total(np.ones(99))",
    ],
    "pandas": [
        DATA,
        "frame.to_csv('f.csv.gz'); pd.read_csv('f.csv.gz').groupby('kind').describe()",
        "frame.to_pickle('f.zip'); pd.read_pickle('f.zip').style.to_html()",
        "pd.date_range('2020', periods=3, tz='Europe/Paris').tz_convert('dateutil/Asia/Tokyo')",
        "import sqlite3\nframe.to_sql('t', sqlite3.connect('f.db'))",
        "frame.plot.scatter('a', 'b').figure.savefig('f.pdf')",
    ],
    "statsmodels": [
        DATA,
        "import statsmodels.api as sm, statsmodels.formula.api as smf",
        "smf.ols('a ~ b + C(kind)', frame).fit().summary()",
        "sm.tsa.ARIMA(frame.a, order=(1, 0, 0)).fit().forecast(2)",
        "sm.datasets.longley.load_pandas(), sm.qqplot(frame.a)",
    ],
    "seaborn": [
        DATA,
        "import seaborn as sns\nsns.set_theme()",
        "sns.pairplot(frame, hue='kind').savefig('pairs.png')",
        "sns.lmplot(frame, x='a', y='b'), sns.clustermap(X[:5, :5])",
    ],
    "sympy": [
        "import sympy as sp\nsp.init_printing()\nx = sp.symbols('x')",
        "sp.integrate(sp.sin(x) ** 2, x), sp.Matrix([[x, 1], [1, x]]).eigenvals()",
        "sp.lambdify(x, sp.exp(x))(1.0)",
        "sp.plot(x**2)",
    ],
    "datascience": [
        "from datascience import *",
        "table = Table().with_columns('a', make_array(1, 2, 2), 'b', make_array(3, 4, 5))",
        "table.group('a').show(); table.hist('b'); table.scatter('a')",
        "Marker.map(make_array(1.0), make_array(2.0))",
    ],
    "torch": [
        "import torch\nfrom torch.utils.data import DataLoader, TensorDataset",
        "data = TensorDataset(torch.randn(32, 1, 8, 8), torch.randn(32, 1))",
        "nn = torch.nn\nmodel = nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.Linear(72, 1))",
        """
torch.set_num_threads(2)
optimizer = torch.optim.Adam(model.parameters())
for inputs, targets in DataLoader(data, batch_size=8, shuffle=True, num_workers=2):
    nn.functional.mse_loss(model(inputs), targets).backward()
    optimizer.step()
""",
        "torch.save(model.state_dict(), 'model.pt'); torch.load('model.pt')",
        "torch.linalg.svd(torch.randn(9, 9))",
    ],
    "ipywidgets": [
        "import ipywidgets as widgets",
        "slider = widgets.IntSlider(3); slider.observe(print, 'value'); slider.value = 4; slider",
        "seen = []\nwidgets.interact(lambda k: seen.append(k), k=(1, 3)); assert seen",
        "with widgets.Output(): print('inside')",
    ],
    "tqdm": [
        "import tqdm, tqdm.auto, tqdm.notebook",
        "for bars in (tqdm, tqdm.auto, tqdm.notebook): sum(bars.trange(9))",
        "from tqdm.contrib.concurrent import process_map\nprocess_map(abs, range(4))",
    ],
}
