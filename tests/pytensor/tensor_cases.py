"""Calls of `pt`, `pm.math` and `pytensor`, each written once for both libraries.

The one-letter names are the arrays of `INPUTS`, which are unknowns. The rest are data.
"""

import numpy as np

RNG = np.random.default_rng(0)
ROOT = RNG.normal(size=(3, 3))
INPUTS = {
    "a": np.array(0.7),
    "v": np.array([0.3, -1.7, 2.4, -0.6]),
    "w": np.array([-1.2, 0.8, 0.45, -2.2]),
    "p": np.array([0.12, 0.93, 0.4, 0.66]),
    "s": np.array([2.6, 0.4, 1.3, 5.1]),
    "u": np.array([0.5, -1.1, 1.9]),
    "M": RNG.normal(size=(3, 4)),
    "A": ROOT,
    "T": RNG.normal(size=(2, 3, 4)),
}
DATA = {
    "index": np.array([2, 0, 2, 3, -1]),
    "counts": np.array([3, 0, 5, 2]),
    "mask": np.array([True, False, True, True]),
    "gappy": np.array([1.0, np.nan, np.inf, -np.inf]),
}
DEFINITE = "(A @ A.T + np.eye(3))"


def each(template, names):
    return [template.replace("?", name) for name in names.split()]


def lines(text):
    return [case.strip() for line in text.splitlines() for case in line.split(";") if case.strip()]


REAL = """abs neg sign sgn sqr square exp exp2 expm1 sin cos tan sinh cosh tanh arctan arcsinh
    sigmoid expit softplus log1pexp erf erfc erfcx deg2rad rad2deg floor ceil trunc round iround
    round_half_to_even round_half_away_from_zero isnan isinf isfinite isposinf isneginf identity
    tensor_copy real imag conj conjugate reciprocal gamma i0 i1"""
POSITIVE = "sqrt log log1p log2 log10 gammaln psi digamma tri_gamma special.factorial"
SHARES = "arcsin arccos arctanh erfinv erfcinv special.logit"
PAIRS = """add sub mul true_div int_div floor_div mod maximum minimum arctan2 logaddexp lt le gt ge
    eq neq less less_equal greater greater_equal equal not_equal largest smallest isclose allclose
    divmod outer dot dense_dot vecdot fill second owens_t"""
OF_POSITIVE_PAIRS = """pow power gammainc gammaincc gammal gammau chi2sf kv kve special.beta
    special.betaln special.poch special.xlogy special.xlog1py"""
REDUCTIONS = "sum prod mean var std max min argmax argmin max_and_argmax logsumexp"

ELEMENTWISE = [
    *each("pt.?(v)", REAL),
    *each("pt.?(s)", POSITIVE),
    *each("pt.?(p)", SHARES),
    *each("pt.?(v, w)", PAIRS),
    *each("pt.?(s, p + 1)", OF_POSITIVE_PAIRS),
    *each("pt.?(counts, 2)", "add sub mul true_div floor_div mod pow maximum ceil_intdiv"),
    *each("pt.?(counts, 6)", "and_ or_ xor bitwise_and bitwise_or bitwise_xor"),
    *each("pt.?(v > 0, w > 0)", "and_ or_ xor add mul"),
    *each("pt.?(counts)", "abs neg sqr sign floor ceil trunc exp invert bitwise_not j0 j1"),
    *lines("""
    pt.arccosh(s + 1); pt.log1mexp(-s); pt.add(v, w, a); pt.mul(v, w, a); pt.logaddexp(v, w, a)
    pt.switch(v > 0, w, a); pt.where(mask, v, 0); pt.where(counts); pt.clip(v, -1, a)
    pt.round(np.array([-2.5, -0.5, 0.5, 1.5]), 'half_away_from_zero'); pt.cast(v, 'int32')
    pt.betainc(s, p + 1, p); pt.betaincinv(s, p + 1, p); pt.gammaincinv(s, p); pt.gammainccinv(s, p)
    pt.gammainccinv(s, p * 1e-40); pt.polygamma(2, s); pt.kn(2, s); pt.iv(-1.5, p); pt.iv(3, v)
    pt.ive(0.5, s); pt.jv(1.5, counts); pt.hyp2f1(1.5, 2.0, 3.5, counts / 7); pt.isnan(gappy);
    pt.isinf(gappy)
    pt.nan_to_num(gappy); pt.nan_to_num(gappy, 2.0, 3.0, 4.0); pt.switch(v > 0, v, np.nan)
    pt.switch(np.isfinite(gappy), v, 0); pt.isclose(gappy, gappy, equal_nan=True); pt.invert(v > 0)
    """),
]

ALONG_AXES = [
    *each("pt.?(M)", f"{REDUCTIONS} ptp median cumsum cumprod special.softmax special.log_softmax"),
    *each("pt.?(T, axis=(0, 2), keepdims=True)", REDUCTIONS),
    *each("pt.?(T, 1)", "ptp median cumsum cumprod special.softmax special.log_softmax flip"),
    *each("pt.?(M > 0, axis=0)", "all any sum mean prod max"),
    *each("pt.?(M)", "sort argsort diff flip cov"),
    *lines("""
    pt.var(M, 1, 1); pt.std(M, 0, ddof=1); pt.sum(M, 0, 'float64', True); pt.sort(M, 0)
    pt.argsort(M, None); pt.diff(M, 2, 0); pt.cov(M, M**2, rowvar=False, bias=True)
    pt.matmul(T, M.T); pt.matvec(T, v); pt.vecmat(u, T); pt.dot(T, M.T); pt.dot(a, v)
    pt.batched_dot(T, T.mT); pt.batched_dot(M, M); pt.extract_diag(A)
    pt.tensordot(T, M); pt.tensordot(T, A, [[1], [0]]); pt.einsum('ijk,jk->ik', T, M)
    pt.searchsorted(pt.sort(v), w); pt.searchsorted(counts, counts, 'right', np.argsort(counts))
    pt.interp(v, np.array([-1.0, 0.0, 2.0]), u); pt.interp(w, u, u**2, -3.0, a)
    pt.signal.convolve1d(v, u); pt.signal.convolve1d(u, v, 'valid')
    pt.signal.convolve1d(v, u, 'same'); pt.bincount(pt.constant(counts))
    pt.bincount(pt.constant(counts), v, 8); pt.unique(index); pt.unique(index, True, True, True)
    """),
    *each("pt.interpolate1d(u, u**2, '?')(v)", "linear nearest first last mean"),
]

SHAPES = [
    *lines("""
    pt.zeros((2, 3)); pt.ones(3, 'int64'); pt.full((2, 4), v); pt.zeros_like(counts)
    pt.ones_like(M)
    pt.full_like(M, a); pt.alloc(v, 2, 4); pt.arange(5); pt.arange(1, 3, 0.5); pt.arange(v.shape[0])
    pt.eye(3); pt.eye(2, 4, 1); pt.identity_like(M); pt.tri(3, 4, -1); pt.linspace(a, 2, 5)
    pt.linspace(v, w, 3, False, axis=1); pt.logspace(a, 2, 4)
    pt.geomspace(a, s, 3); pt.bartlett(5); pt.mgrid[0:2, 1:4]; pt.ogrid[0:2, 1:4]; pt.constant(2)
    pt.as_tensor([a, 1]); pt.as_tensor_variable(counts, ndim=2, dtype='float64'); pt.empty(3).shape
    pt.empty_like(M).shape; pt.stack([v, w], 1); pt.stack([a, 2])
    pt.stacklists([[a, a], [a * 2, a]])
    pt.concatenate([v, counts]); pt.concatenate([[1.0], v]); pt.join(1, M, A); pt.shape(T)
    pt.horizontal_stack(M, A); pt.vertical_stack(M, M); pt.split(M, [1, 3], n_splits=2, axis=1)
    pt.concat_with_broadcast([M, v[None]]); pt.flatten(T); pt.flatten(T, 2); pt.transpose(T)
    pt.transpose(T, (1, 0, 2)); pt.matrix_transpose(T); pt.swapaxes(T, 0, 1); pt.moveaxis(T, 0, -1)
    pt.expand_dims(M, (0, 2)); pt.atleast_1d(a); pt.atleast_2d(v); pt.atleast_3d(M)
    pt.atleast_Nd(v, n=3, left=False); pt.squeeze(M[None]); pt.reshape(T, (4, -1))
    pt.shape_padleft(v, 2); pt.shape_padright(v); pt.shape_padaxis(M, -2); pt.join_dims(T, 1)
    pt.split_dims(M, (2, 2), 1); pt.specify_shape(M, (None, 4))
    pt.specify_broadcastable(v[None], 0)
    pt.broadcast_to(v, (2, 4)); pt.broadcast_arrays(v, M); pt.broadcast_shape(v, T)
    pt.tile(v, (2, 2))
    pt.repeat(M, 2); pt.repeat(M, counts, 1); pt.roll(M, 1); pt.roll(M, -1, 1)
    pt.roll(v, pt.argmax(s), 0); pt.take(M, index); pt.take(v, counts, 0, 'wrap')
    pt.take(M, counts, 1, 'clip'); pt.take_along_axis(M, pt.argsort(M, 0)); pt.compress(mask, M, 1)
    pt.choose(counts % 3, M); pt.nonzero(counts); pt.flatnonzero(counts); pt.diag(v, 1); pt.diag(M)
    pt.nonzero_values(pt.constant(counts)); pt.diagonal(T, 1, 1, 2); pt.trace(A); pt.tril(M, 1)
    pt.triu(T); pt.tril_indices(3, -1); pt.triu_indices(3, 1, 4); pt.tril_indices_from(M)
    pt.triu_indices_from(M); pt.fill_diagonal(A, a); pt.fill_diagonal_offset(M, a, 1)
    pt.extra_ops.to_one_hot(pt.constant(counts), 6); pt.unravel_index(counts, (2, 3))
    pt.ravel_multi_index((counts, counts), (6, 7)); pt.inverse_permutation(pt.argsort(v))
    pt.pad(M, ((1, 0), (2, 1)), constant_values=a); pt.pad(v, 2, 'mean', stat_length=3)
    pt.vectorize(lambda x, y: x @ y, '(i,j),(j)->(i)')(T, v); M[pt.slice_at_axis(slice(1, 3), -1)]
    """),
    *each("pt.pad(M, (2, 1), '?')", "constant edge wrap reflect symmetric maximum linear_ramp"),
]

UPDATES = [
    *each("v[?].set(a)", "0 -1 1:3 ::-2 index[1:4] mask ... 2:2 pt.argmax(w) w>0 :pt.argmin(s)"),
    *each("v[?].inc(a)", "0 1:3 index mask pt.argmax(w) w>0 pt.argmin(s): pt.argsort(w)//2"),
    *lines("""
    pt.set_subtensor(M[1], v); pt.set_subtensor(M[:, 0], u); pt.inc_subtensor(T[:, 1:, 2], u[:2])
    pt.set_subtensor(M[[0, 2], [1, 3]], u[:2]); pt.inc_subtensor(M[:, [1, 1, 0]], A)
    pt.set_subtensor(pt.zeros((3, 3))[np.triu_indices(3, 1)], u); pt.set_subtensor(M[M < 0], 0)
    pt.inc_subtensor(u[[0, 0, 1]], 1.0, ignore_duplicates=True); pt.set_subtensor(M[1][2], a)
    pt.ones(4)[1].set(a)[2:].set(u[:2])[1].set(a**2)[0].inc(a)[1:3].set(w[:2])
    pt.zeros(4)[0].set(a)[0].inc(a**2)[0]; pt.ones(3)[0].inc(a)[0]; v[pt.argsort(w)[:2]].set(u[:2])
    pt.set_subtensor(T[0, :, mask], A); pt.set_subtensor(pt.constant(counts)[1], 7)
    """),
]

METHODS = lines("""
    T.dimshuffle(2, 'x', 0, 1); v[None].dimshuffle([1]); T.flatten(2); M.ravel(); M.T; T.mT
    v.exp(); s.log(); s.sqrt(); v.tanh(); v.floor(); v.round(); v.sort(); v.argsort(); M.sum(0)
    M.mean(1, 'float64', True); M.std(0, 1); M.max(1, True); M.prod(axis=0); M.cumsum(1); M.ptp(0)
    v.norm(2); v.norm(1); M.norm(3, 0); v.fill(a); v.zeros_like(); v.copy(); v.take(index)
    pt.constant(mask).compress(v); pt.constant(counts).nonzero(); M.shape; M.shape[0]; M.size
    M.shape[1:]
    M.shape.prod(); v.clip(-1, 1); A.trace(); A.diagonal(); v.repeat(2); M.swapaxes(0, 1)
    M.reshape((2, 6), ndim=2); v.astype('int32'); v[pt.argmax(w)]; M[pt.argsort(u), 1]; v.dot(w)
    counts * v; counts @ v; counts[:, None] < v; 2**v; v // 2; v % 2; abs(v); ~(v > 0)
""")

LINEAR_ALGEBRA = [
    *each("pt.linalg.?(A)", "inv det slogdet trace expm norm"),
    *each(f"pt.linalg.solve({DEFINITE}, M, assume_a='?')", "gen sym pos"),
    *lines(f"""
    pt.linalg.cholesky({DEFINITE}); pt.linalg.cholesky({DEFINITE}, lower=False)
    pt.linalg.solve(A, u); pt.linalg.solve(A, M.T, b_ndim=1); pt.linalg.solve(A, T, transposed=True)
    pt.linalg.solve_triangular(A, u); pt.linalg.solve_triangular(A, M, lower=True, trans=1)
    pt.linalg.solve_triangular(A, u, unit_diagonal=True); pt.linalg.cho_solve((pt.tril(A), True), u)
    pt.linalg.cho_solve((pt.triu(A), False), M); pt.linalg.kron(A, M); pt.linalg.block_diag(A, M)
    pt.linalg.matrix_dot(A, M, v); pt.linalg.matrix_power(A, 3); pt.linalg.expm(A * 9) / 1e3
    pt.linalg.eigh({DEFINITE})[0]; pt.linalg.eigh({DEFINITE})[1] ** 2; pt.linalg.norm(M, 1, 0)
    pt.linalg.eigvalsh(A + A.T, {DEFINITE}); pt.linalg.norm(M, 1); pt.linalg.norm(M, np.inf)
    pt.linalg.norm(M, 2); pt.linalg.norm(M, 'nuc')
    pt.linalg.solve_discrete_lyapunov(A / 4, A @ A.T)
    pt.linalg.solve_continuous_lyapunov(A, A @ A.T); pt.linalg.solve_sylvester(A, M.T @ M, M)
    pt.linalg.tensorinv(A[None]); pt.linalg.tensorsolve(A, u); pt.linalg.pinv(M)
    pt.linalg.svd(M, compute_uv=False); pt.linalg.svd(np.outer(counts + 1.0, index))[1]
    pt.linalg.lstsq(np.vander(counts + 1.0, 2), counts * 2.0, -1)[0]
    abs(pt.linalg.qr(np.vander(counts + 1.0, 3), mode='economic')[1])
    """),
]

PYMC = lines("""
    pm.math.invlogit(v); pm.math.logit(p); pm.math.probit(p); pm.math.invprobit(v)
    pm.math.log1mexp(-s); pm.math.logdiffexp(s, -p); pm.math.logdiffexp(v, -np.inf)
    pm.math.logsumexp(M, axis=1); pm.math.softmax(M); pm.math.log_softmax(M, -1); pm.math.logdet(A)
    pm.math.kronecker(A, M, A[:2]); pm.math.kron_diag(u, v); pm.math.flat_outer(u, v)
    pm.math.kron_dot([A, M.T @ M], M.ravel()); pm.math.kron_dot([A, M.T @ M], T.reshape((12, 2)))
    pm.math.kron_solve_lower([A, M.T @ M], T.reshape((12, 2))); pm.math.flatten_list([M, a, v])
    pm.math.kron_solve_upper([A, M.T @ M], M.ravel()); pm.math.cartesian(counts, np.eye(2), [1, 2])
    pm.math.expand_packed_triangular(2, u)
    pm.math.expand_packed_triangular(3, M.ravel()[:6], False)
    pm.math.expand_packed_triangular(3, M.ravel()[:6], diagonal_only=True); pm.math.batched_diag(M)
    pm.math.expand_packed_triangular(3, M.ravel()[:6], False, True); pm.math.matrix_inverse(A)
    pm.math.batched_diag(T[:, :, :3]); pm.math.ones(3) * 2; pm.math.zeros((2, 4))[1].set(v)
    pm.math.ones(4)[pt.argmax(v)]; pm.math.ones(4).sum(); pm.math.sum(M, 0, keepdims=True)
    pm.math.block_diagonal([A, M])
    pm.math.where(v > 0, v, w); pm.math.constant(1.5); pm.math.stack([v, w], axis=1)
    pm.pytensorf.floatX(v > 0); pm.pytensorf.intX(v); pm.pytensorf.gradient((M @ v).prod(), [M, v])
    pm.pytensorf.jacobian(M @ v**2, [v, M]); pm.pytensorf.hessian((v**3).sum() * a, [v, a])
    pm.pytensorf.hessian_diag((v**3).sum() ** 2, [v], negate_output=False)
""")

GRAPHS = lines("""
    pytensor.grad((v**2 * a).sum(), [v, a]); pytensor.gradient.jacobian(pt.tanh(M @ v), v)
    pytensor.gradient.hessian(pt.logsumexp(v), v); pytensor.gradient.zero_grad(v) * v
    pytensor.grad((v * (e := v.exp())).sum(), v, consider_constant=[e])
    pytensor.grad(((e := v.exp()) * v * e).sum(), e); pytensor.grad(None, v, known_grads={v**2: w})
    pytensor.gradient.Lop(M @ v**2, v, u); pytensor.gradient.Rop(M @ v**2, v, w)
    pytensor.gradient.hessian_vector_product((v**3).sum(), v, w); pytensor.ifelse(a > 0, v, w)
    pytensor.graph.clone_replace(v * a, {v: w * 2}); pytensor.graph.graph_replace(v * a, {a: a**2})
    pytensor.graph.vectorize_graph(v.sum() * a, {v: M}); pytensor.raise_op.Assert()(v, a > 0)
    pytensor.scan(lambda x, y: pt.tanh(x + y * a), v, a)[0]
    pytensor.scan(lambda x, y, z: [x * y, y + x * z], [v], [None, a], [a], go_backwards=True)[0]
    pytensor.scan(lambda x, y: x * y, [v, u])[0]
    pytensor.scan(lambda x: A @ x, None, u, n_steps=4)[0]
    pytensor.scan(lambda x, y: x - y * a, {'input': v, 'taps': [-1, 1]})[0]
    pytensor.scan(lambda x, y: x * y, {'input': v, 'taps': [2, 1]}, go_backwards=True)[0]
    pytensor.scan(lambda x, y: a * x + y**2, None, {'initial': u, 'taps': [-3, -1]}, n_steps=5)[0]
    pytensor.scan(lambda x, y: x * y, None, {'initial': M[:2], 'taps': [-1, -2]}, n_steps=3)[0]
    pytensor.scan(lambda i, x: [i + 1, x * v[i]], None, [np.int64(0), a], n_steps=4)[0]
    pytensor.scan(lambda i, x: x[i].set(x[i] * a + x[0]), pt.constant(index), v)[0]
    pytensor.scan(lambda x, on: pt.or_(on, x > 1), v, np.array(False), return_updates=False)
    pytensor.scan(lambda x: (x * 2, until(x > 9)), None, np.float64(1), n_steps=20)[0]
    pytensor.scan(lambda row: pytensor.scan(lambda x, y: x * y + a, row, a)[0], M)[0]
    pytensor.scan(lambda x: pytensor.grad(pt.sin(x * a), x), v)[0]
    pytensor.scan(lambda t, x: x * v[t : t + 2].sum() + w[:t].sum(), pt.arange(3), a)[0]
    pytensor.map(lambda x, y: x * y, M, v)[0]; views.reduce(lambda x, y: x + y * a, v, a)[0]
    views.foldl(lambda x, y: x + y**2, v, a)[0]; views.foldr(lambda x, y: x + y**2, v, a)[0]
""")

CASES = [*ELEMENTWISE, *ALONG_AXES, *SHAPES, *UPDATES, *METHODS, *LINEAR_ALGEBRA, *PYMC, *GRAPHS]

# Functions of one number, x, at their edges and in their tails.
LINE = [-np.inf, -800, -40, -1e-12, 0, 1e-300, 1e-12, 6, 40, 800, np.inf]
HALF_LINE = [0, 1e-300, 1e-12, 1, 150, 1e12, np.inf]
UNIT = [0, 1e-300, 1e-12, 0.5, 1 - 1e-12, 1]
EDGES = {
    **dict.fromkeys(each("pt.?(x)", "exp expm1 sigmoid softplus tanh erf erfc arctan abs"), LINE),
    **dict.fromkeys(each("pt.?(x)", "arcsinh sign floor ceil trunc round isinf sinh cosh"), LINE),
    **dict.fromkeys(each("pt.?(x)", "log log1p sqrt gammaln reciprocal"), (-1, *HALF_LINE)),
    **dict.fromkeys(each("pt.?(x)", "erfinv erfcinv arcsin arctanh"), (-1, *UNIT, 2)),
    **dict.fromkeys(each("pm.math.?(x)", "logit probit"), UNIT),
    **dict.fromkeys(each("pt.?(x)", "i0 i1 erfcx"), (-20, -1e-9, 0, 1e-9, 1, 300)),
    **dict.fromkeys(each("pt.?(2.5, x)", "gammainc gammaincc kve ive"), (0, 1e-8, 1, 30, 600)),
    "pt.kv(30, x)": [1e-3, 1, 200],
    "pt.gamma(x)": [-2.5, -0.5, 1e-12, 1, 170, 200],
    "pt.log1mexp(-x)": HALF_LINE,
    "pt.betainc(2.5, 0.5, x)": UNIT,
    "pm.math.invprobit(x)": [-np.inf, -37, -5, 0, 9, np.inf],
    "pt.log(pt.sigmoid(x))": LINE[1:-1],
    "pt.log(1 + pt.exp(x))": LINE[1:-1],
    "pt.logaddexp(x, x / 2)": LINE[1:-1],
    "pt.logsumexp(pt.stack([x, -np.inf, 2 * x]))": LINE[1:-1],
    "pt.special.log_softmax(pt.stack([x, 0.0]))[1]": [-800, -1, 0, 40, 800],
    "pm.math.logdiffexp(x, -50.0)": [-50, -49.999999, 0, 800],
}
