import importlib.util
import os
import shutil
import sys
from pathlib import Path

import pytest
import spacy
from job_support import TEXTS, get_expected_entities, get_scored_entities, save_rule_pipeline

pyspark = pytest.importorskip("pyspark", minversion="4.1")
pytestmark = pytest.mark.skipif(not (shutil.which("java") or os.getenv("JAVA_HOME")), reason="needs Java")

from pyspark.sql import SparkSession  # noqa: E402

from spacy_bilstm_crf import spark as spark_support  # noqa: E402
from spacy_bilstm_crf.spark import entities_udf  # noqa: E402


@pytest.fixture(scope="module")
def spark():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
            "spark.ui.enabled": "false",
            "spark.sql.execution.arrow.maxRecordsPerBatch": "2",
        }
        with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
            yield session


def tag_column(spark, texts, model):
    frame = spark.createDataFrame(spark.sparkContext.parallelize(enumerate(texts), 2), "id int, text string")
    rows = frame.withColumn("ents", entities_udf(model)("text")).collect()
    return [row.asDict(recursive=True)["ents"] for row in rows]


def test_udf_matches_pipeline_and_preserves_nulls(spark, nlp, model_path):
    texts = ["John lives in New York and works for European Union", *TEXTS]
    first, *remaining = get_scored_entities(nlp, texts)
    assert first
    predictions = tag_column(spark, [None, None, texts[0], None, *texts[1:]], model_path)
    assert predictions == [None, None, first, None, *remaining]


def test_udf_takes_language_code(spark):
    [entities] = tag_column(spark, ["Wir wohnen in München."], "de")
    assert [(entity["text"], entity["label"]) for entity in entities] == [("München", "LOC")]


def test_udf_loads_model_from_spark_archive(spark, tmp_path):
    archive = shutil.make_archive(tmp_path / "rules", "zip", save_rule_pipeline(tmp_path / "rules"))
    spark.sparkContext.addArchive(f"{archive}#shipped")
    assert tag_column(spark, [*TEXTS, None], "shipped") == [*map(get_expected_entities, TEXTS), None]


def test_udf_returns_pattern_ids(spark, tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": "José", "id": "p1"}])
    nlp.to_disk(tmp_path)
    assert tag_column(spark, ["José"], tmp_path) == [[get_expected_entities("José")[0] | {"id": "p1"}]]


def test_finder_is_cached_until_model_is_modified(spark, tmp_path):
    model = save_rule_pipeline(tmp_path)
    finder = spark_support._get_finder(model)
    assert spark_support._get_finder(model) is finder
    os.utime(Path(model, "meta.json"), (0, 0))
    assert spark_support._get_finder(model) is not finder


def test_udf_accepts_invalid_utf8(spark, tmp_path):
    frame = spark.sql(
        "SELECT CAST(cell AS STRING) AS text FROM VALUES (X'81FF204A6F73C3A9'), (X'61') AS t(cell)"
    )
    rows = frame.select(entities_udf(save_rule_pipeline(tmp_path))("text").alias("ents")).collect()
    assert [row.asDict(recursive=True)["ents"] for row in rows] == [get_expected_entities("?? José"), []]


def test_module_imports_with_only_spark_connect_client(monkeypatch):
    monkeypatch.delattr(pyspark, "SparkFiles")
    monkeypatch.setitem(sys.modules, "pyspark.core.files", None)
    spec = importlib.util.find_spec(spark_support.__name__)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    module.is_remote_only = lambda: True
    names = ["start", "end", "label", "text", "score"]
    assert module.entities_udf().returnType.elementType.names == names
    assert module.entities_udf("model").returnType.elementType.names == [*names, "id", "kb_id"]
