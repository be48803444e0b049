package bandit

import "math"

// floor is the part of the traffic that is spread evenly, so that every propensity is positive.
const floor = 0.002

// NIG is a normal-inverse-gamma distribution: σ² ~ InvGamma(A, B), and the weights given σ² are
// normal with mean Mu and covariance σ²·Covariance. Precision is the inverse of Covariance.
type NIG struct {
	A          float64     `json:"a"`
	B          float64     `json:"b"`
	Mu         []float64   `json:"mu"`
	Precision  [][]float64 `json:"precision"`
	Covariance [][]float64 `json:"covariance"`
}

// CreativePosterior is a creative's own posterior.
type CreativePosterior struct {
	NIG
	Lambda float64 `json:"lambda"` // the weight of its own counts against the product's prediction
}

// model is a policy's view of one product. It keeps only its inputs, and works out the matrices
// again when asked, because a gateway holds far more posteriors than it is asked to show.
type model interface {
	fold() []arm
	// narrow turns beliefs about some creatives into the draws that they compete for traffic with.
	narrow(worths []Normal)
	product() NIG
	creative(i int, a arm) NIG
}

// arm is what a fold leaves of a creative.
type arm struct {
	worth      Normal // on the policy's own scale, without the doubt that all creatives share
	ctr, ctrSD float64
	lambda     float64
}

// Posterior is what is believed of a product's creatives, which it numbers as they were given to
// [Policy.Fold]. It is safe for concurrent use.
type Posterior struct {
	model model
	arms  []arm
}

// Shares returns the part of the traffic that each creative of a subset should get; nil stands for
// all creatives. The shares are positive and add up to 1.
func (p *Posterior) Shares(subset []int) []float64 {
	worths := p.worths(subset)
	p.model.narrow(worths)
	shares := ProbGreatest(worths)
	for i, share := range shares {
		shares[i] = (1-floor)*share + floor/float64(len(shares))
	}
	return shares
}

// ProbBest returns for each creative of a subset the probability that it has the subset's highest
// CTR; nil stands for all creatives.
func (p *Posterior) ProbBest(subset []int) []float64 { return ProbGreatest(p.worths(subset)) }

func (p *Posterior) worths(subset []int) []Normal {
	if subset == nil {
		worths := make([]Normal, len(p.arms))
		for i, a := range p.arms {
			worths[i] = a.worth
		}
		return worths
	}
	worths := make([]Normal, len(subset))
	for k, i := range subset {
		worths[k] = p.arms[i].worth
	}
	return worths
}

// CTR returns the estimate of a creative's click rate, and its standard deviation.
func (p *Posterior) CTR(i int) (mean, sd float64) { return p.arms[i].ctr, p.arms[i].ctrSD }

// Product returns the posterior of the weights that the creatives share.
func (p *Posterior) Product() NIG { return p.model.product() }

// Creative returns a creative's own posterior.
func (p *Posterior) Creative(i int) CreativePosterior {
	return CreativePosterior{NIG: p.model.creative(i, p.arms[i]), Lambda: p.arms[i].lambda}
}

// Pick returns the index on which u, uniform in [0, 1), falls when the shares are laid end to end.
// With the same u, a small change in the shares seldom changes the pick.
func Pick(shares []float64, u float64) int {
	for i, share := range shares {
		if u -= share; u < 0 {
			return i
		}
	}
	return len(shares) - 1
}

// blend is a creative's worth as the sum of a part of its own and a part, loadingᵀw, that depends
// on the product's weights w.
type blend struct {
	mean        float64 // of the sum
	ownVariance float64
	loading     []float64
}

// separate replaces the blends, which are correlated through weights of covariance σ²Σ⁻¹, with
// independent normals whose differences have about the same variances: exactly so for two. What
// moves all creatives alike cannot change their order, so each loading is taken relative to a mean
// in which the best-known creatives weigh most. It overwrites the loadings.
func separate(blends []blend, weights *Regression, sigma2 float64, arms []arm) {
	centre, total := make([]float64, weights.dim), 0.0
	for _, b := range blends {
		total += 1 / b.ownVariance
	}
	for _, b := range blends {
		for j, l := range b.loading {
			centre[j] += l / (b.ownVariance * total)
		}
	}
	for i, b := range blends {
		for j := range b.loading {
			b.loading[j] -= centre[j]
		}
		_, leverage := weights.Predict(b.loading)
		others := max(1-1/(b.ownVariance*total), 1e-9)
		arms[i].worth = Normal{b.mean, math.Sqrt(b.ownVariance + sigma2*leverage/others)}
	}
}
