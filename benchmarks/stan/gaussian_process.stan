data {
  int N;
  array[N] real x;
  vector[N] y;
}
transformed data {
  vector[N] zeros = rep_vector(0, N);
}
parameters {
  real<lower=0> amplitude, length, sigma;
}
model {
  matrix[N, N] covariance = add_diag(gp_exp_quad_cov(x, amplitude, length), square(sigma));
  amplitude ~ normal(0, 2);
  length ~ lognormal(0, 0.5);
  sigma ~ std_normal();
  y ~ multi_normal_cholesky(zeros, cholesky_decompose(covariance));
}
