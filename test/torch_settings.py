"""The global settings of a training program, and a check that they stay as they are."""

import random
from contextlib import contextmanager

import numpy as np
import torch


def settings():
    return {
        "autocast": torch.is_autocast_enabled("cpu"),
        "dtype": torch.get_default_dtype(),
        "gradients": torch.is_grad_enabled(),
        "inference": torch.is_inference_mode_enabled(),
        "matmul": torch.get_float32_matmul_precision(),
        "cudnn": torch.backends.cudnn.allow_tf32,
        "threads": torch.get_num_threads(),
        "random": (torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[1:3]),
    }


@contextmanager
def trainers_settings():
    torch.set_default_dtype(torch.float64)
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast("cpu"), torch.inference_mode():
            before = settings()
            yield
            np.testing.assert_equal(settings(), before)
    finally:
        torch.set_default_dtype(torch.float32)
        torch.set_float32_matmul_precision("highest")
