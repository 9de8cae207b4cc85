"""The benchmark programs. Each is written once, from the primitives of an array namespace `xp`."""

import math
from typing import Any


def copy(xp: Any, x: Any) -> Any:
    return xp.copy(x)


def add(xp: Any, a: Any, b: Any) -> Any:
    return a + b


def gelu_bias(xp: Any, x: Any, b: Any) -> Any:
    y = x + b
    return 0.5 * y * (1.0 + xp.tanh(0.7978845608028654 * (y + 0.044715 * y * y * y)))


def softmax(xp: Any, x: Any) -> Any:
    e = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return e / xp.sum(e, axis=-1, keepdims=True)


def layernorm(xp: Any, x: Any, gain: Any, bias: Any) -> Any:
    centred = x - xp.mean(x, axis=-1, keepdims=True)
    return centred / xp.sqrt(xp.mean(centred * centred, axis=-1, keepdims=True) + 1e-5) * gain + bias


def sq_distance(xp: Any, a: Any, b: Any) -> Any:
    return xp.sum((a - b) * (a - b))


def column_sum(xp: Any, a: Any) -> Any:
    return xp.sum(a, axis=0)


def transpose_add(xp: Any, a: Any, b: Any) -> Any:
    return a + b.T


def stencil(xp: Any, a: Any) -> Any:
    return (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:]) * 0.25


def nearest(xp: Any, points: Any, centres: Any) -> Any:
    difference = points[:, None, :] - centres[None, :, :]
    return xp.argmin(xp.sum(difference * difference, axis=-1), axis=-1)


def matmul(xp: Any, a: Any, b: Any) -> Any:
    return a @ b


def add_rms_norm(xp: Any, x: Any, residual: Any, gain: Any) -> Any:
    h = xp.astype(x, xp.float32) + xp.astype(residual, xp.float32)
    normed = h / xp.sqrt(xp.mean(h * h, axis=-1, keepdims=True) + 1e-6) * xp.astype(gain, xp.float32)
    return xp.astype(normed, x.dtype), xp.astype(h, x.dtype)


def adam(xp: Any, weights: Any, gradient: Any, m: Any, v: Any) -> Any:
    m = 0.9 * m + 0.1 * gradient
    v = 0.999 * v + 0.001 * gradient * gradient
    step = (m / (1 - 0.9**100)) / (xp.sqrt(v / (1 - 0.999**100)) + 1e-8)
    return weights - 0.01 * step, m, v


def logsumexp(xp: Any, x: Any) -> Any:
    top = xp.max(x, axis=-1, keepdims=True)
    return top + xp.log(xp.sum(xp.exp(x - top), axis=-1, keepdims=True))


def unit_vectors(xp: Any, v: Any) -> Any:
    return v / xp.sqrt(xp.sum(v * v, axis=-1, keepdims=True))


def batch_norm(xp: Any, x: Any, gain: Any, bias: Any) -> Any:
    mean = xp.mean(x, axis=(0, 2, 3), keepdims=True)
    variance = xp.var(x, axis=(0, 2, 3), keepdims=True)
    return (x - mean) / xp.sqrt(variance + 1e-5) * gain[:, None, None] + bias[:, None, None]


def standardize(xp: Any, table: Any) -> Any:
    return (table - xp.mean(table, axis=0)) / xp.std(table, axis=0)


def moments(xp: Any, x: Any) -> Any:
    return xp.mean(x, axis=1), xp.var(x, axis=1)


def swiglu(xp: Any, x: Any) -> Any:
    half = x.shape[-1] // 2
    gate, up = x[:, :half], x[:, half:]
    return gate / (1.0 + xp.exp(-gate)) * up


def rotary(xp: Any, x: Any, cos: Any, sin: Any) -> Any:
    half = x.shape[-1] // 2
    a, b = x[..., :half], x[..., half:]
    return xp.concat([a * cos - b * sin, b * cos + a * sin], axis=-1)


def black_scholes(xp: Any, spot: Any, strike: Any, years: Any) -> Any:
    rate, volatility = 0.02, 0.3
    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    n1 = 0.5 + 0.5 * xp.erf(d1 * math.sqrt(0.5))
    n2 = 0.5 + 0.5 * xp.erf((d1 - spread) * math.sqrt(0.5))
    discounted = strike * xp.exp(-rate * years)
    return spot * n1 - discounted * n2, discounted * (1.0 - n2) - spot * (1.0 - n1)


def laplacian(xp: Any, u: Any) -> Any:
    return (
        u[:-2, 1:-1, 1:-1]
        + u[2:, 1:-1, 1:-1]
        + u[1:-1, :-2, 1:-1]
        + u[1:-1, 2:, 1:-1]
        + u[1:-1, 1:-1, :-2]
        + u[1:-1, 1:-1, 2:]
        - 6.0 * u[1:-1, 1:-1, 1:-1]
    )


def to_planes(xp: Any, images: Any, mean: Any, deviation: Any) -> Any:
    planes = (xp.permute_dims(images, (0, 3, 1, 2)) - mean[:, None, None]) / deviation[:, None, None]
    # A library that has this function keeps the strides of an operand, and so has moved nothing yet.
    return xp.ascontiguousarray(planes) if hasattr(xp, "ascontiguousarray") else planes


def max_pool(xp: Any, x: Any) -> Any:
    batch, channels, height, width = x.shape
    return xp.max(xp.reshape(x, (batch, channels, height // 2, 2, width // 2, 2)), axis=(3, 5))
