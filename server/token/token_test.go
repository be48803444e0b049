package token

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"vitrine/internal/testkit"
	"vitrine/server/state"
	"vitrine/server/state/statetest"
)

// fixedKeyring has the secrets that the sample tokens were made under.
func fixedKeyring(t testing.TB) *Keyring {
	s := statetest.Open(t)
	stored := &secrets{Users: []byte("users"), Keys: []key{{ID: 7, Secret: []byte("tokens")}}}
	require.NoError(t, state.Table[secrets]{Store: s, Kind: "keyring"}.Set(t.Context(), "", "tokens", stored))
	k, err := OpenKeyring(t.Context(), s, time.Now)
	require.NoError(t, err)
	return k
}

func sample(k *Keyring) Decision {
	return Decision{
		Advertiser: "acme", Time: time.Unix(1_800_000_000, 0), Window: time.Hour, Boot: 1<<63 + 5,
		Audience: Audience{User: k.User("acme", "42"), Client: 9, Holdout: true, Fraction: 500, Bucket: 31},
		Slots:    []Slot{{Number: 70_000, Product: "shirt", Creative: "red", Generation: 1 << 47, Propensity: 0.1}, {Product: "雪"}},
		Bundle:   &Bundle{Number: 3, Campaign: "sale", Model: "fallback", Template: "square", Slogans: []string{"a", "b"}},
	}
}

// These were made in format 1. Every later build must read them the same.
const (
	sampleDecision = "AQdRYQnaXsOfRpEls4C3QYDNqCJhvJi1ZN83dfv4kiYNZmzwA3p_6MA5tIduh2MSv--TsuO-0vYZPA91GWRJVkmhoUu3PD-eo_MxhF-kJUk9GSkFPClhQAf710kRVE2Hk6kAKBvcyqKz8Vuprs5_mcsMUEZ99l2HZ9tYSzfMvQ4idOiqTeMKERexeVMJH-g"
	sampleLink     = "AQfENKxCX6g9b-2VHOJodHRwczovL3Nob3AuZXhhbXBsZS8"
	sampleUser     = "JbjoWWu2TEpiLiP1"
)

func TestFormat1(t *testing.T) {
	k := fixedKeyring(t)
	var d Decision
	require.NoError(t, k.Open(sampleDecision, &d))
	assert.Equal(t, sample(k), d)
	assert.Equal(t, "https://shop.example/", k.Link(sampleLink, "acme", "shirt"))
	assert.Equal(t, sampleUser, d.User.String())
}

func TestDecisionsComeBackWholeOrNotAtAll(t *testing.T) {
	k, text := fixedKeyring(t), rapid.StringN(0, -1, 200)
	testkit.Check(t, func(t *rapid.T) {
		d := sample(k)
		d.Advertiser, d.Preview, d.Boot = text.Draw(t, "advertiser"), rapid.Bool().Draw(t, "preview"), rapid.Uint64().Draw(t, "boot")
		d.User, d.Client = k.User(d.Advertiser, text.Draw(t, "user")), rapid.Uint32().Draw(t, "client")
		d.Slots = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Slot {
			return Slot{
				rapid.Uint64().Draw(t, "number"), text.Draw(t, "product"), text.Draw(t, "creative"),
				rapid.Uint64().Draw(t, "generation"), rapid.Float64Range(0, 1).Draw(t, "propensity"),
			}
		}), 1, 12).Draw(t, "slots")
		if rapid.Bool().Draw(t, "single") {
			d.Bundle = nil
		}
		id := k.Seal(&d)
		var opened Decision
		require.NoError(t, k.Open(id, &opened))
		require.Equal(t, d, opened)

		altered, at := []byte(id), rapid.IntRange(0, len(id)-1).Draw(t, "place")
		altered[at] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		require.ErrorIs(t, k.Open(string(altered), &opened), ErrForged)
		require.ErrorIs(t, k.Open(id[:at], &opened), ErrForged)
	})
}

func TestReferencesHoldOnlyInTheirContext(t *testing.T) {
	k := fixedKeyring(t)
	link := k.LinkReference("https://shop.example/ and enough to pass for a hash", "a", "bc")
	assert.NotEmpty(t, k.Link(link, "a", "bc"))
	assert.Empty(t, k.Link(link, "ab", "c"))
	_, _, ok := k.Image(link)
	assert.False(t, ok)
}

func TestUsersDrawEvenlyAndIndependently(t *testing.T) {
	k := fixedKeyring(t)
	assert.NotEqual(t, k.User("a", "bc"), k.User("ab", "c"))
	var cells [2][2][2]int
	for i := range 8000 {
		user := k.User("a", strconv.Itoa(i))
		cells[int(2*user.Draw("p"))][int(2*user.Draw("q"))][user.Lot()%2]++
	}
	for cell := range 8 {
		assert.InDelta(t, 1000, cells[cell/4][cell/2%2][cell%2], 120)
	}
}

// FuzzParse reaches past the seal, which no fuzzer could forge, as well as the seal itself.
func FuzzParse(f *testing.F) {
	k := fixedKeyring(f)
	f.Add(new(sample(k)).append(nil))
	f.Add([]byte(sampleDecision))
	f.Add([]byte(sampleLink))
	f.Fuzz(func(t *testing.T, data []byte) {
		var d, again Decision
		if d.parse(data) {
			require.True(t, again.parse(d.append(nil)))
			require.Equal(t, d.append(nil), again.append(nil))
		}
		if k.Open(string(data), &d) == nil {
			require.Equal(t, sample(k), d)
		}
		require.Contains(t, []string{"", "https://shop.example/"}, k.Link(string(data), "acme", "shirt"))
	})
}
