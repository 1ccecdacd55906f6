"""Drives the real Otter for differential.py.

Run on master notebooks, it compares as differential.py does, and then once more with grade reading
the autograder zip that Otter built.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import differential
import yaml
from differential import Failed, Handout, Json, Scores, run

from grader.formats import otter

REQUIREMENT = "otter-grader==7.0.0"
# Otter 7 cannot release a master in the older format. It still does the grading.
LAST_FOR_OLD_FORMAT = "otter-grader==3.3.0"
OLD_LIBRARIES = ["ipython<9", "setuptools<80", "PyPDF2<3"]
OLD_FORMAT = re.compile(r"(?m)^```\s*\nBEGIN QUESTION")
QUESTION = re.compile(r"(?ms)^(?:# )?BEGIN QUESTION *\n(.*?)(?:^```|\Z)")
# These make Otter expect zips, or build a PDF and upload it. None changes a score.
NOT_GRADING = ("zips", "pdf", "token", "course_id", "assignment_id")
GRADE_SHARE = """
import json, sys
from pathlib import Path
from otter.api import grade_submission

share, shares = map(int, sys.argv[1:])
for notebook in sorted(Path("class").glob("*/*.ipynb"))[share::shares]:
    results = grade_submission(str(notebook), "peer.zip", quiet=True).results
    scores = {name: (test.score, test.possible) for name, test in results.items()}
    Path(f"scores-{notebook.parent.name}.json").write_text(json.dumps(scores))
"""


def accepts(assignment: Path) -> bool:
    return assignment.suffix == ".ipynb" and otter.is_source(assignment)


def release(assignment: Path, work: Path, tools: Path) -> dict[str, Handout]:
    shutil.copytree(assignment.parent, work / "master")
    if any(map(OLD_FORMAT.search, sources(assignment))):
        tools = old_environment()
    command = [tools / "python", "-m", "otter"]
    master, built = work / "master" / assignment.name, work / "dist" / "autograder"
    run([[*command, "assign", "--no-pdfs", "--no-run-tests", master, work / "dist"]], work)
    if not any(built.glob("*.zip")):
        run([[*command, "generate"]], built)
    write_peer_zip(next(built.glob("*.zip")), work / "peer.zip")

    handout = json.loads((work / "dist" / "student" / assignment.name).read_bytes())
    handout["metadata"]["kernelspec"]["name"] = "python3"
    solution = json.loads((built / assignment.name).read_bytes())
    pairs = zip(code_cells(handout).items(), code_cells(solution).values(), strict=True)
    answers = {index: solved for (index, stub), solved in pairs if stub != solved}
    return {assignment.name: Handout(handout, answers)}


def old_environment() -> Path:
    tools = differential.environment(LAST_FOR_OLD_FORMAT)
    subprocess.run([tools / "python", "-m", "pip", "install", "-q", *OLD_LIBRARIES], check=True)
    return tools


def write_peer_zip(built: Path, path: Path) -> None:
    with ZipFile(built) as source, ZipFile(path, "w") as target:
        for name in source.namelist():
            data = source.read(name)
            if name == "otter_config.json":
                config = json.loads(data).items()
                data = json.dumps({k: v for k, v in config if k not in NOT_GRADING}).encode()
            elif name.startswith("tests/") and b"OK_FORMAT" not in data:
                data = b"OK_FORMAT = True\n" + data
            target.writestr(name, data)


def sources(notebook: Path) -> list[str]:
    return ["".join(cell["source"]) for cell in json.loads(notebook.read_bytes())["cells"]]


def manual_scores(work: Path, student: str) -> dict[str, tuple[float | None, float]]:
    """Otter leaves these to a person, who finds them in a PDF. One that is untouched earns 0."""

    def in_pdf(notebook: Path) -> list[str]:
        parts = "\n".join(sources(notebook)).split("<!-- BEGIN QUESTION -->")[1:]
        return [part.partition("<!-- END QUESTION -->")[0] for part in parts]

    (notebook,) = (work / "class" / student).glob("*.ipynb")
    master = sources(work / "master" / notebook.name)
    questions = [yaml.safe_load(text) for source in master for text in QUESTION.findall(source)]
    exported = [q for q in questions if q.get("manual") or q.get("export")]
    given = in_pdf(work / "dist" / "student" / notebook.name)
    return {
        question["name"]: (0 if answer == stub else None, question.get("points") or 0)
        for question, answer, stub in zip(exported, in_pdf(notebook), given, strict=True)
        if question.get("manual")
    }


def code_cells(notebook: Json) -> dict[int, str]:
    cells = enumerate(notebook["cells"])
    return {index: "".join(cell["source"]) for index, cell in cells if cell["cell_type"] == "code"}


def place(assignment: Path, student: str, file: str) -> Path:
    return Path("class", student, file)


def commands(assignment: Path, work: Path, tools: Path, jobs: int) -> list[list[object]]:
    return [[tools / "python", "-c", GRADE_SHARE, share, jobs] for share in range(jobs)]


def tested_scores(work: Path) -> Scores:
    files = work.glob("scores-*.json")
    return {file.stem.removeprefix("scores-"): json.loads(file.read_bytes()) for file in files}


def scores(work: Path) -> Scores:
    return {name: manual_scores(work, name) | found for name, found in tested_scores(work).items()}


def compare_zip(master: Path, jobs: int) -> tuple[int, list[str]]:
    """Compare as `differential.compare` just did. A zip knows nothing of manual questions."""
    peer = differential.peer_for(master)
    work = differential.work_folder(peer, master)
    theirs = tested_scores(work)
    differential.with_grade(peer, next(work.glob("dist/autograder/*.zip")), work, jobs)
    found = differential.differences(theirs, differential.our_scores(work))
    return sum(map(len, theirs.values())), [f"from the zip: {line}" for line in found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("masters", type=Path, nargs="+")
    parser.add_argument("--jobs", type=int, default=differential.CORES)
    parser.add_argument("--fresh", action="store_true", help="ignore Otter's saved results")
    parser.set_defaults(peer_only=False)
    options = parser.parse_args()
    (differential.WORK / "home").mkdir(parents=True, exist_ok=True)

    compared = different = failed = 0
    for master in map(Path.resolve, options.masters):
        print(master, flush=True)
        try:
            for count, found in (
                differential.compare(master, options),
                compare_zip(master, options.jobs),
            ):
                compared, different = compared + count, different + len(found)
                print("".join(f"  {line}\n" for line in found), end="")
        except Failed as error:
            failed += 1
            print(f"  not compared: {error}")
    print(f"{compared} scores compared, {different} differ, {failed} masters not compared")
    sys.exit(1 if different or failed else 0)


if __name__ == "__main__":
    main()
