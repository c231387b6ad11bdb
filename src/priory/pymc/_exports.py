"""Where each top-level name is defined. A module is imported when one of its names is first used.

A script that fits a regression then never loads the code for time series, tensors or ADVI.
"""

# The one place that names a distribution, under its module in `pymc.distributions`. That module's
# `__all__`, the package's and `priory.pymc`'s all come from here.
_DISTRIBUTIONS = {
    "continuous": """
        AsymmetricLaplace Beta Cauchy ChiSquared Continuous Distribution ExGaussian Exponential Flat
        Gamma Gumbel HalfCauchy HalfFlat HalfNormal HalfStudentT Interpolated InverseGamma
        Kumaraswamy Laplace LogNormal Logistic LogitNormal Lognormal Moyal Normal Pareto PolyaGamma
        Rice SkewNormal SkewStudentT StudentT Triangular TruncatedNormal Uniform VonMises Wald
        Weibull
    """,
    "discrete": """
        Bernoulli BetaBinomial Binomial Categorical DiracDelta Discrete DiscreteUniform
        DiscreteWeibull Geometric HyperGeometric NegativeBinomial OrderedLogistic OrderedProbit
        Poisson
    """,
    "multivariate": """
        CAR Dirichlet DirichletMultinomial ICAR KroneckerNormal LKJCholeskyCov LKJCorr MatrixNormal
        Multinomial MvNormal MvStudentT OrderedMultinomial StickBreakingWeights Wishart
        WishartBartlett ZeroSumNormal
    """,
    "mixture": """
        HurdleGamma HurdleLogNormal HurdleNegativeBinomial HurdlePoisson Mixture NormalMixture
        ZeroInflatedBinomial ZeroInflatedNegativeBinomial ZeroInflatedPoisson
    """,
    "censored": "Censored",
    "truncated": "Bound Truncated",
    "custom": "CustomDist DensityDist Simulator",
    "timeseries": """
        AR EulerMaruyama GARCH11 GaussianRandomWalk MvGaussianRandomWalk MvStudentTRandomWalk
        RandomWalk
    """,
}
_OTHERS = {
    "_context": "modelcontext",
    "_data": "ConstantData Data MutableData get_data set_data",
    "_model": "Model",
    "_named": "Deterministic Potential",
    "blocking": "DictToArrayBijection",
    "exceptions": "ImputationWarning SamplingError ShapeError ShapeWarning",
    "func_utils": "find_constrained_prior",
    "model.core": "Point compile_fn",
    "model.transform.conditioning": "do observe",
    "model_graph": "model_to_graphviz model_to_mermaid model_to_networkx",
    "printing": """
        model_table str_for_data_var str_for_dist str_for_model str_for_potential_or_deterministic
    """,
    "tuning": "find_MAP find_hessian guess_scaling trace_cov",
    "util": "drop_warning_stat",
    "_sampling": "init_nuts sample",
    "smc": "sample_smc",
    "step_methods": """
        BinaryGibbsMetropolis BinaryMetropolis BlockedStep CategoricalGibbsMetropolis CauchyProposal
        CompoundStep DEMetropolis DEMetropolisZ HamiltonianMC LaplaceProposal Metropolis
        MultivariateNormalProposal NUTS NormalProposal PoissonProposal Slice UniformProposal
    """,
    "_conversion": "predictions_to_inference_data to_inference_data",
    "_pointwise": "compute_deterministics compute_log_likelihood compute_log_prior",
    "_predictive": "draw sample_posterior_predictive sample_prior_predictive",
    "_reports": "plot_posterior plot_trace summary traceplot",
    "_result": "Result",
    "math": "expand_packed_triangular invlogit invprobit logaddexp logit logsumexp probit",
    "pytensorf": """
        CallableTensor compile compile_pymc cont_inputs convert_data convert_observed_data floatX
        gradient hessian hessian_diag inputvars intX jacobian
    """,
    "logprob": "icdf logccdf logcdf logp",
    "_minibatch": "Minibatch",
    "variational": """
        ADVI ASVGD Approximation Empirical FullRank FullRankADVI Group ImplicitGradient Inference
        KLqp MeanField SVGD adadelta adagrad adagrad_window adam adamax apply_momentum
        apply_nesterov_momentum approximations callbacks fit inference momentum nesterov_momentum
        norm_constraint opvi rmsprop sample_approx sgd total_norm_constraint updates
    """,
}
_OF_ARVIZ = """
    apply_test_function autocorr autocov bayes_factor bfmi compare ess hdi kde loo loo_pit mcse
    psens psislw r2_samples r2_score rhat waic weight_predictions plot_autocorr plot_bf plot_bpv
    plot_compare plot_density plot_dist plot_dist_comparison plot_dot plot_ecdf plot_elpd
    plot_energy plot_ess plot_forest plot_hdi plot_kde plot_khat plot_lm plot_loo_pit plot_mcse
    plot_pair plot_parallel plot_ppc plot_rank plot_separation plot_ts plot_violin
"""


def _by_name(table: dict[str, str], package: str) -> dict[str, str]:
    return {name: f"{package}.{module}" for module in table for name in table[module].split()}


DISTRIBUTIONS = _by_name(_DISTRIBUTIONS, "priory.pymc.distributions")
HOMES = _by_name(_OTHERS, "priory.pymc") | DISTRIBUTIONS
HOMES["transforms"] = "priory.pymc.distributions"
OF_ARVIZ = frozenset(_OF_ARVIZ.split())
WAYS_ROUND = {
    "vectorize_over_posterior": "add a Deterministic, and call pm.compute_deterministics",
    "SymbolicRandomVariable": "use pm.CustomDist",
}


def distributions_in(module: str) -> list[str]:
    """Return the `__all__` of a module of `pymc.distributions`, from its full name."""
    return [name for name, home in DISTRIBUTIONS.items() if home == module]
