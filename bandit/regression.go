package bandit

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/stat/distuv"
)

// Regression is Bayesian linear regression with unknown noise:
//
//	y = xᵀw + ε    ε ~ N(0, σ²)    σ² ~ InvGamma(a, b)    w | σ² ~ N(μ, σ²Σ⁻¹)
//
// It keeps the Cholesky factor U of the precision Σ = UᵀU, beside Uμ, and rotates observations into
// both. No sum of squares is ever subtracted, so it stays accurate at any count. It is not safe
// for concurrent use.
type Regression struct {
	a, b    float64
	dim     int
	factor  []float64 // the rows of [U | Uμ]
	scratch []float64
}

// NewRegression returns the prior with mean mu and a diagonal precision.
func NewRegression(a, b float64, mu, precision []float64) *Regression {
	d := len(mu)
	memory := make([]float64, (d+1)*(d+1))
	r := &Regression{a: a, b: b, dim: d, factor: memory[:d*(d+1)], scratch: memory[d*(d+1):]}
	for i := range d {
		root := math.Sqrt(precision[i])
		row := r.row(i)
		row[0], row[len(row)-1] = root, root*mu[i]
	}
	return r
}

// row returns a row of [U | Uμ] from the diagonal on.
func (r *Regression) row(i int) []float64 { return r.factor[i*(r.dim+2) : (i+1)*(r.dim+1)] }

// Observe adds n observations at x, whose y have the given mean and (population) variance.
func (r *Regression) Observe(x []float64, n, mean, variance float64) {
	if n == 0 {
		return
	}
	root, v := math.Sqrt(n), r.scratch
	floats.ScaleTo(v[:r.dim], root, x)
	v[r.dim] = root * mean
	for i := range r.dim {
		if v[i] == 0 {
			continue
		}
		row := r.row(i)
		rest := v[i:][:len(row)]
		scale := 1 / math.Sqrt(row[0]*row[0]+rest[0]*rest[0])
		cos, sin := row[0]*scale, rest[0]*scale
		for j, u := range row {
			row[j], rest[j] = cos*u+sin*rest[j], cos*rest[j]-sin*u
		}
	}
	r.a += n / 2
	r.b += (square(v[r.dim]) + n*variance) / 2
}

// Predict returns xᵀμ, and the leverage xᵀΣ⁻¹x, which σ² turns into the variance of xᵀw.
func (r *Regression) Predict(x []float64) (mean, leverage float64) {
	// Forward substitution for t = U⁻ᵀx leaves −tᵀUμ in the last place.
	v := r.scratch
	copy(v, x)
	v[r.dim] = 0
	for i := range r.dim {
		row := r.row(i)
		t := v[i] / row[0]
		floats.AddScaled(v[i:], -t, row)
		leverage += t * t
	}
	return -v[r.dim], leverage
}

// Draw returns xᵀw for one draw of σ² and w from the posterior.
func (r *Regression) Draw(x []float64, random *rand.Rand) float64 {
	sigma2 := 1 / distuv.Gamma{Alpha: r.a, Beta: r.b, Src: random}.Rand()
	mean, leverage := r.Predict(x)
	return mean + math.Sqrt(sigma2*leverage)*random.NormFloat64()
}

// NIG returns the posterior's parameters.
func (r *Regression) NIG() NIG {
	d := r.dim
	mu, u, precision := make([]float64, d), make([]float64, d*d), make([]float64, d*d)
	for i := range d {
		row := r.row(i)
		copy(u[i*d+i:(i+1)*d], row)
		mu[i] = row[len(row)-1]
	}
	factor := blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: d, Stride: d, Data: u}
	blas64.Trsv(blas.NoTrans, factor, blas64.Vector{N: d, Inc: 1, Data: mu})
	blas64.Syrk(blas.Trans, 1, blas64.General{Rows: d, Cols: d, Stride: d, Data: u},
		0, blas64.Symmetric{Uplo: blas.Upper, N: d, Stride: d, Data: precision})
	covariance, _ := lapack64.Potri(factor) // cannot fail: the diagonal of U only grows
	return NIG{A: r.a, B: r.b, Mu: mu, Precision: mirror(precision, d), Covariance: mirror(covariance.Data, d)}
}

// mirror completes a symmetric matrix from its upper triangle, and returns its rows.
func mirror(upper []float64, d int) [][]float64 {
	rows := make([][]float64, d)
	for i := range d {
		rows[i] = upper[i*d : (i+1)*d : (i+1)*d]
		for j := range i {
			rows[i][j] = rows[j][i]
		}
	}
	return rows
}
