package dataset_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
	"vitrine/runtime/dataset"
)

func readCreatives(text, images string) (creatives []dataset.Creative, err error) {
	for c, err := range dataset.Creatives(strings.NewReader(text), images) {
		if err != nil {
			return nil, err
		}
		creatives = append(creatives, c)
	}
	return creatives, nil
}

func TestCreativesFindTheirImages(t *testing.T) {
	images := t.TempDir()
	path := filepath.Join(images, "hat.jpg")
	require.NoError(t, os.WriteFile(path, []byte("pixels"), 0o644))
	creatives, err := readCreatives("Clicks;Product ID;Image;Impressions\r\n3;007;hat.jpg;120\r\n0;008;"+path+";5\r\n", images)
	require.NoError(t, err)
	require.Len(t, creatives, 2)
	first := creatives[0]
	assert.Equal(t, []any{"007", "hat.jpg", int64(120), int64(3)}, []any{first.Product, first.Image, first.Impressions, first.Clicks})
	for _, c := range creatives {
		image, err := c.Read()
		require.NoError(t, err)
		assert.Equal(t, "pixels", string(image))
	}
}

func TestABadCreativeNamesItsLineAndCause(t *testing.T) {
	const start = "product_id,image,impressions,clicks\na,a.jpg,10,1\n"
	for text, cause := range map[string]string{
		start + "b,b.jpg,10,11":  `line 3.*11 clicks on 10 impressions`,
		start + "b,b.jpg,many,1": `line 3.*impressions`,
		start + "b,,10,1":        `line 3.*image`,
		"product_id,image,ctr\n": `impressions`,
	} {
		_, err := readCreatives(text, "")
		require.Equal(t, fault.Invalid, fault.CodeOf(err), text)
		assert.Regexp(t, cause, err.Error())
	}
}
