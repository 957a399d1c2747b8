"""PaddlePaddle, which is imported as `paddle`."""
