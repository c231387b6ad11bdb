data {
  int N;
  vector[N] kid_score, mom_hs, mom_iq;
}
transformed data {
  matrix[N, 4] X = [rep_row_vector(1, N), mom_hs', mom_iq', (mom_hs .* mom_iq)']';
}
parameters {
  vector[4] beta;
  real<lower=0> sigma;
}
model {
  sigma ~ cauchy(0, 2.5);
  kid_score ~ normal_id_glm(X, 0, beta, sigma);
}
