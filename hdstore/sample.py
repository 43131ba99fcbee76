"""The model-written sample in data/, which the demo imports."""

SAMPLE_SOURCE_NAMES = ("sample.mrg", "farm.mrg", "harbor.mrg")
