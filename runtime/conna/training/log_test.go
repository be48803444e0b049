package training

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
	"vitrine/runtime/dataset"
)

func shown(user string, second int64, clicked bool, items ...string) dataset.Bundle {
	return dataset.Bundle{User: user, Time: time.Unix(second, 0), Clicked: clicked, Items: items}
}

func TestNegativesAreTheShoppersNearest(t *testing.T) {
	examples, err := read(t.Context(), dataset.Each([]dataset.Bundle{
		shown("ann", 9, false, "later"), shown("ann", 1, false, "long ago"), shown("ann", 2, false, "a"),
		shown("bob", 4, false, "another's"), shown("ann", 3, false, "y", "x"), shown("ann", 4, false, "b"),
		shown("ann", 5, true, "x", "y", "x"),
	}))
	require.NoError(t, err)
	require.Len(t, examples, 1)
	require.Equal(t, []string{"x", "y"}, examples[0].Items)
	var got []string
	for _, b := range examples[0].unclicked {
		got = append(got, b.Items...)
	}
	require.Equal(t, []string{"a", "b", "later"}, got)
}

func TestALogWithNoClickIsRefused(t *testing.T) {
	_, err := read(t.Context(), dataset.Each([]dataset.Bundle{shown("ann", 1, false, "a")}))
	require.Equal(t, fault.Invalid, fault.CodeOf(err))
}

func TestTheLatestAreHeldOut(t *testing.T) {
	var log []dataset.Bundle
	for i := range int64(300) {
		log = append(log, shown("ann", i*7%300, true, fmt.Sprint(i*7%300)))
	}
	d, err := Prepare(t.Context(), dataset.Each(log), Options{})
	require.NoError(t, err)
	require.Equal(t, []int{270, 15, 15}, []int{len(d.training), len(d.validation), len(d.test)})
	for i, e := range slices.Concat(d.training, d.validation, d.test) {
		require.EqualValues(t, i, e.Time.Unix())
	}
	require.Len(t, d.vocabulary.Items.Names, 270, "held-out ids must stay unknown")
}

func TestWithoutTimeEachShopperGivesOne(t *testing.T) {
	log := slices.Repeat([]dataset.Bundle{shown("busy", 0, true, "a")}, 900)
	for i := range 100 {
		log = append(log, shown(fmt.Sprint(i), 0, true, "a"))
	}
	d, err := Prepare(t.Context(), dataset.Each(log), Options{})
	require.NoError(t, err)
	held := counts{}
	for _, e := range slices.Concat(d.validation, d.test) {
		held.add(1, e.User)
	}
	require.Len(t, held, 100)
	require.Len(t, d.training, 900)
}

func TestAnExampleIsNotToldOfItsOwnBundle(t *testing.T) {
	d, err := Prepare(t.Context(), dataset.Each([]dataset.Bundle{
		shown("ann", 1, true, "a", "b"), shown("bob", 2, true, "b", "a"), shown("ann", 3, true, "a", "c"),
	}), Options{})
	require.NoError(t, err)
	require.Equal(t, [][]int32{{1, 2}, {1, 3}}, d.vocabulary.Bundles)
	require.Nil(t, d.ownBundle(d.training[0]), "another shopper clicked it too")
	require.Equal(t, []int32{1, 3}, d.ownBundle(d.training[2]))
}
