package dataset

import (
	"io"
	"iter"
	"os"
	"path/filepath"

	"vitrine/internal/table"
	"vitrine/runtime/picture"
)

// Creative is one row of a VAM log: how one of a product's images has done. Rows with the same
// product and image add up, so a log may have one for each day.
type Creative struct {
	Product             string
	Image               string                 // any name for the image, such as its path or its hash
	Read                func() ([]byte, error) // returns the image; calls are concurrent
	Impressions, Clicks int64
}

// Creatives reads a table of product_id, image, impressions and clicks, in which an image is a path
// from the folder given. It ends at the first row that it cannot use, with a fault that names it.
func Creatives(r io.Reader, images string) iter.Seq2[Creative, error] {
	return func(yield func(Creative, error) bool) {
		t, err := table.Open(r,
			table.Column{Name: "product_id", Aliases: []string{"product"}, Required: true},
			table.Column{Name: "image", Aliases: []string{"image_path", "image_file", "file"}, Required: true},
			table.Column{Name: "impressions", Required: true},
			table.Column{Name: "clicks", Required: true})
		if err != nil {
			yield(Creative{}, err)
			return
		}
		for row, err := range t.Rows() {
			var c Creative
			if err == nil {
				c, err = creativeOf(row, images)
			}
			if !yield(c, err) || err != nil {
				return
			}
		}
	}
}

func creativeOf(row *table.Row, images string) (Creative, error) {
	c := Creative{
		Product: row.Text("product_id"), Image: row.Text("image"),
		Impressions: row.Count("impressions"), Clicks: row.Count("clicks"),
	}
	if c.Clicks > c.Impressions {
		row.Fail("clicks", "there are %d clicks on %d impressions", c.Clicks, c.Impressions)
	}
	path := c.Image
	if !filepath.IsAbs(path) {
		path = filepath.Join(images, path)
	}
	c.Read = func() ([]byte, error) { return readImage(path) }
	return c, row.Err()
}

// readImage reads no more of a file than it takes to find it too large.
func readImage(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, picture.MaxBytes+1))
}
