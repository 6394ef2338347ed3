"""Fusion across products: right results, and no matrix of all the scores in memory."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

WIDTH = 16


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def on(platform, function, *args):
    with jax.default_device(jax.devices(platform)[0]):
        return [np.asarray(x, np.float64) for x in jax.tree.leaves(jax.jit(function)(*args))]


def check(function, *args, tolerance=2e-5):
    for got, want in zip(on("tenon_cpu", function, *args), on("cpu", function, *args), strict=True):
        scale = np.abs(want[np.isfinite(want)]).max()
        assert_allclose(got, want, rtol=0, atol=tolerance * scale)


def compiled(function, *args):
    with jax.default_device(jax.devices("tenon_cpu")[0]):
        return jax.jit(function).lower(*args).compile()


def temporaries(function, *args):
    return compiled(function, *args).memory_analysis().temp_size_in_bytes


def gradient(function):
    return jax.grad(lambda *args: jnp.sin(function(*args).astype(np.float32)).sum(), (0, 1, 2))


# Each takes queries, keys and values of shape [batch, tokens, heads, width].


def attend(change, q, k, v):
    """`change` gets the scores, and the positions of queries and keys."""
    k, v = (jnp.repeat(x, q.shape[2] // x.shape[2], 2) for x in (k, v))
    scores = jnp.einsum("bthd,bshd->bhts", q, k) / 4
    scores = change(scores, jnp.arange(q.shape[1])[:, None], jnp.arange(k.shape[1]))
    return jnp.einsum("bhts,bshd->bthd", jax.nn.softmax(scores), v)


def by_hand(q, k, v):
    q, k, v = (x.swapaxes(1, 2).reshape(-1, x.shape[1], WIDTH) for x in (q, k, v))
    scores = jnp.where(jnp.tri(k.shape[1], dtype=bool).T, k @ q.mT, -jnp.inf)
    weights = jnp.exp(scores - scores.max(1, keepdims=True))
    return weights.mT @ v / weights.sum(1)[..., None]


def between_layers(q, k, v):
    """Its gradient needs all that comes after it."""
    y = jax.nn.dot_product_attention(q, k, v, is_causal=True)
    return y - y.mean((1, 2), keepdims=True)


def in_documents(q, k, v):
    document = jnp.cumsum(jax.lax.stop_gradient(q[0, :, 0, 0]) > 2.5)
    return attend(lambda x, i, j: jnp.where(document[:, None] == document, x, -1e9), q, k, v)


def causal(x, i, j):
    return jnp.where(j <= i, x, -jnp.inf)


ATTENTIONS = {
    "plain": jax.nn.dot_product_attention,
    "causal": functools.partial(jax.nn.dot_product_attention, is_causal=True),
    "window": functools.partial(jax.nn.dot_product_attention, local_window_size=(100, 20)),
    "additive": functools.partial(attend, lambda x, i, j: x + jnp.where(j > i, -1e30, 0)),
    "capped": functools.partial(attend, lambda x, i, j: causal(5 * jnp.tanh(x / 5), i, j)),
    "sloped": functools.partial(attend, lambda x, i, j: causal(x - 0.01 * abs(i - j), i, j)),
    "documents": in_documents,
    "by_hand": by_hand,
    "between_layers": between_layers,
}


def qkv(tokens, heads=4, shared=1, dtype=np.float32):
    counts = heads, heads // shared, heads // shared
    return [normal(i, 1, tokens, count, WIDTH).astype(dtype) for i, count in enumerate(counts)]


@pytest.mark.parametrize("name", ATTENTIONS)
def test_attention_and_its_gradient_are_right(name):
    check(ATTENTIONS[name], *qkv(512))
    check(gradient(ATTENTIONS[name]), *qkv(1031))


@pytest.mark.parametrize("name", ATTENTIONS)
def test_attention_and_its_gradient_take_linear_memory(name):
    for function in (ATTENTIONS[name], gradient(ATTENTIONS[name])):
        assert temporaries(function, *qkv(4096)) <= 5 * temporaries(function, *qkv(1024))


@pytest.mark.parametrize("name", ["causal", "capped"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (jnp.bfloat16, 0.05)])
def test_heads_may_share_keys(name, dtype, tolerance):
    args = qkv(700, heads=6, shared=3, dtype=dtype)
    for function in (ATTENTIONS[name], gradient(ATTENTIONS[name])):
        check(function, *args, tolerance=tolerance)
        assert temporaries(function, *args) < 6 * 700 * 700 * 2


def test_a_bias_from_memory_gets_its_gradient():
    def biased(q, k, bias):
        return attend(lambda x, i, j: x + bias, q, k, k)

    q, k, _ = qkv(600)
    check(biased, q, k, normal(3, 600, 600))
    check(gradient(biased), q, k, normal(3, 600, 600))
    check(gradient(biased), q, k, normal(3, 600))


@pytest.mark.parametrize("name", ["causal", "additive"])
@pytest.mark.parametrize("operand", range(3))
@pytest.mark.parametrize("special", [np.inf, np.nan])
def test_a_mask_hides_no_nan(name, operand, special):
    args = qkv(512)
    args[operand][0, 400, 1, 3] = special
    for function in (ATTENTIONS[name], gradient(ATTENTIONS[name])):
        check(function, *args)


def test_a_row_that_is_masked_throughout_averages_the_values():
    padded = functools.partial(attend, lambda x, i, j: jnp.where((j <= i) & (j >= 200), x, -1e30))
    check(padded, *qkv(512))
    check(gradient(padded), *qkv(512))


def test_a_weak_mask_is_not_skipped():
    check(functools.partial(attend, lambda x, i, j: jnp.where(j <= i, x, -3)), *qkv(512))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_masked_blocks_are_skipped_in_both_directions(python, tmp_path, dtype):
    script = f"""
    import jax, jax.numpy as jnp
    def loss(q, k, v):
        y = jax.nn.dot_product_attention(q, k, v, is_causal=True)
        return y.astype("float32").sum(1).max()
    x = jax.ShapeDtypeStruct((1, 1024, 4, 16), jnp.{dtype})
    jax.jit(jax.grad(loss, (0, 1, 2))).lower(x, x, x).compile()
    """
    python(script, JAX_PLATFORMS="tenon_cpu", TENON_DUMP_DIR=tmp_path)
    graph = next(tmp_path.glob("*/*-fuse-products.graph")).read_text()
    assert graph.count("in tiles of") == graph.count(", masked") == 2


def test_the_result_does_not_depend_on_the_threads(python):
    script = """
    import hashlib, jax, numpy as np
    q = np.random.default_rng(0).standard_normal((1, 1000, 1, 16), np.float32)
    loss = lambda q: jax.nn.dot_product_attention(q, 2 * q, q * q, is_causal=True).sum()
    print(hashlib.sha256(np.asarray(jax.jit(jax.grad(loss))(q))).hexdigest())
    """
    assert len({python(script, JAX_PLATFORMS="tenon_cpu", TENON_THREADS=n) for n in (1, 3)}) == 1


# Each takes two sets of points, and a weight for each point of the second.


def distances(x, y):
    return (x * x).sum(1)[:, None] + (y * y).sum(1) - 2 * x @ y.T


def both_ways(x, y, w):
    apart = jax.lax.stop_gradient(distances(x, y))
    return apart.min(1).mean() + apart.min(0) * w


def labels(x, y):
    return jnp.arange(len(x)) * 7 % len(y)


def loss_by_one_hot(x, y, w):
    return -(jax.nn.log_softmax(x @ y.T + w) * jax.nn.one_hot(labels(x, y), len(y))).sum(1)


def loss_by_index(x, y, w):
    logits = x @ y.T + w
    chosen = jnp.take_along_axis(logits, labels(x, y)[:, None], 1)[:, 0]
    return jax.nn.logsumexp(logits, 1) - chosen


PAIRWISE = {
    "regression": lambda x, y, w: jnp.exp(-distances(x, y) / 20) @ w,
    "smoothing": lambda x, y, w: jax.nn.softmax(-distances(x, y) / 20) @ (y * w[:, None]),
    "nearest": lambda x, y, w: w[distances(x, y).argmin(1)],
    "both_ways": both_ways,
    "discrepancy": lambda x, y, w: jnp.exp(-distances(x, y) / 20).mean() * w,
    "loss_by_one_hot": loss_by_one_hot,
    "loss_by_index": loss_by_index,
}


@pytest.mark.parametrize("name", PAIRWISE)
def test_a_function_of_all_pairs_never_stores_them(name):
    args = normal(0, 2100, WIDTH), normal(1, 2500, WIDTH), normal(2, 2500)
    for function in (PAIRWISE[name], gradient(PAIRWISE[name])):
        check(function, *args, tolerance=1e-4)
        assert temporaries(function, *args) < 2100 * 2500 * 2
