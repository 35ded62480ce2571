"""ONNX Runtime, set up to run quietly beside the agents' commands."""

import os
from typing import Any

# Otherwise the import starts to send usage reports to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

MAX_THREADS = 4


def open_session(path: str, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    # Left to itself it pins a thread to every core, and logs errors in a container that has only some.
    options.intra_op_num_threads = min(threads, MAX_THREADS)
    # Spinning threads would starve the agents' commands.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # A local model has a session for each layer, and each would keep its largest buffers.
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
