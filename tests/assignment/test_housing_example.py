from tests.harness import ROOT, grade, reports, scores

HOUSING = ROOT / "examples" / "housing"


def test_data_files_pandas_and_a_class(tmp_path):
    grade("run", HOUSING, HOUSING / "class", "--out", tmp_path, "--seed", 1)
    graded = reports(tmp_path)
    assert scores(graded["right"]) == {"median_price": 1, "price_per_area": 3, "Ridge": 6}
    assert scores(graded["careless"]) == {"median_price": 0, "price_per_area": 2, "Ridge": 0}
    assert graded["careless"]["exercises"][2]["checks"][1]["counterexample"].endswith(".coef_")

    grade("feedback", tmp_path)
    page = (tmp_path / "feedback/right.html").read_text("utf-8")
    assert page.index("strictly convex") < page.index('id="mark-uniqueness"')
    assert "Other marks" not in page
