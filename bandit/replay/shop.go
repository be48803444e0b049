package replay

import (
	"math"
	"math/rand/v2"

	"vitrine/bandit"
)

// SimulateShop returns the standard simulation of a [Shop].
func SimulateShop(impressions int64, seed uint64) Experiment {
	return Simulation{Products: Shop(1500, seed), Impressions: impressions, Rounds: 60}
}

// Shop returns a simulated shop of products with four pictured creatives each, about 3% CTR, and a
// VAM that sees part of what makes a creative good. With every draw standard normal,
//
//	ln CTRₘ = ln 0.027 + 0.45·β + 0.10·Σgₘ/√10 + 0.10·gₘᵀt/√10 + 0.18·εₘ
//	fₘ = 0.029 · exp(0.162·β + 0.132·η) · (1 + 0.10·√10·gₘ)
//
// where β, η and the taste t belong to the product, and the look gₘ and εₘ to the creative.
func Shop(size int, seed uint64) []Product {
	normal := rand.New(rand.NewPCG(seed, 2)).NormFloat64
	root := math.Sqrt(bandit.Dim)
	products := make([]Product, size)
	for i := range products {
		beta, eta := normal(), normal()
		var taste [bandit.Dim]float64
		for j := range taste {
			taste[j] = normal()
		}
		for range 4 {
			lnCTR := math.Log(0.027) + 0.45*beta + 0.18*normal()
			features := make([]float32, bandit.Dim)
			for j := range features {
				g := normal()
				lnCTR += 0.10 * g * (1 + taste[j]) / root
				features[j] = float32(0.029 * math.Exp(0.162*beta+0.132*eta) * (1 + 0.10*root*g))
			}
			products[i].Creatives = append(products[i].Creatives, bandit.Creative{Features: features})
			products[i].CTRs = append(products[i].CTRs, math.Exp(lnCTR))
		}
	}
	return products
}
