"""Trains Vitrine's networks on arrays that the Go program prepared, and exports them to ONNX."""

import os

# Both libraries read these when they are first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
