package bandit

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// Normal is a normal distribution, whose standard deviation is positive.
type Normal struct{ Mean, SD float64 }

const (
	reach  = 4.5  // standard deviations beyond which a normal is taken to have no mass
	stride = 0.25 // of the quadrature, in standard deviations of the narrowest normal in reach
)

// ProbGreatest returns for each of some independent normals the probability that it is the
// greatest. Their maximum has the distribution function G = ΠFₘ, and the m-th takes the part
// d ln Fₘ / d ln G of each step dG. The walk starts at the highest lower end, so every narrow
// normal lies near its start and the strides only lengthen: the time is linear in their number.
func ProbGreatest(normals []Normal) []float64 {
	n := len(normals)
	probs, scratch := make([]float64, n), make([]float64, 2*n)
	lnF, rise := scratch[:n], scratch[n:]

	x := math.Inf(-1)
	for _, d := range normals {
		x = max(x, d.Mean-reach*d.SD)
	}
	for previousG := -1.0; ; {
		lnG, totalRise, narrowest := 0.0, 0.0, math.Inf(1)
		for m, d := range normals {
			next := 0.0
			if z := (x - d.Mean) / d.SD; z < reach {
				next = lnPhi(z)
				narrowest = min(narrowest, d.SD)
			}
			rise[m], lnF[m] = next-lnF[m], next
			lnG += next
			totalRise += rise[m]
		}
		g := math.Exp(lnG)
		if previousG >= 0 && totalRise > 0 {
			floats.AddScaled(probs, (g-previousG)/totalRise, rise)
		}
		if math.IsInf(narrowest, 1) {
			break
		}
		x, previousG = max(x+stride*narrowest, math.Nextafter(x, math.Inf(1))), g
	}
	floats.Scale(1/floats.Sum(probs), probs)
	return probs
}

const tableSteps = 64 // to a standard deviation

var lnPhiTable = func() (table [2*reach*tableSteps + 2]float64) {
	for i := range table {
		table[i] = math.Log(distuv.UnitNormal.CDF(float64(i)/tableSteps - reach))
	}
	return table
}()

// lnPhi interpolates the logarithm of the standard normal distribution function, for z < reach.
func lnPhi(z float64) float64 {
	at := max(z+reach, 0) * tableSteps
	i := int(at)
	return lnPhiTable[i] + (at-float64(i))*(lnPhiTable[i+1]-lnPhiTable[i])
}
