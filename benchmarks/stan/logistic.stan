data {
  int N, K;
  matrix[N, K] X;
  array[N] int y;
}
parameters {
  real intercept;
  vector[K] beta;
}
model {
  intercept ~ normal(0, 5);
  beta ~ normal(0, 2);
  y ~ bernoulli_logit_glm(X, intercept, beta);
}
