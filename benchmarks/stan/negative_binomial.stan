data {
  int N, K;
  matrix[N, K] X;
  array[N] int y;
}
parameters {
  real intercept;
  vector[K] beta;
  real<lower=0> dispersion;
}
model {
  intercept ~ normal(0, 5);
  beta ~ normal(0, 2);
  dispersion ~ normal(0, 10);
  y ~ neg_binomial_2_log_glm(X, intercept, beta, dispersion);
}
