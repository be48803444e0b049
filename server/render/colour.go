package render

import (
	"errors"
	"fmt"
	"image/color"
	"regexp"
	"strconv"

	"github.com/go-json-experiment/json"
)

// colour is opaque, or none.
type colour color.RGBA

var (
	none  = colour{}
	black = colour{0, 0, 0, 0xff}
	white = colour{0xff, 0xff, 0xff, 0xff}

	hexColour = regexp.MustCompile(`^#([0-9a-fA-F]{3}){1,2}$`)
	errColour = errors.New(`must be a colour such as "#1d4ed8"`)
	errFill   = errors.New(`must be a colour such as "#1d4ed8", or a list of two for a gradient`)
)

// UnmarshalText reads #rgb or #rrggbb.
func (c *colour) UnmarshalText(text []byte) error {
	if !hexColour.Match(text) {
		return errColour
	}
	if len(text) == len("#rgb") {
		text = []byte{'#', text[1], text[1], text[2], text[2], text[3], text[3]}
	}
	rgb, err := strconv.ParseUint(string(text[1:]), 16, 24)
	*c = colour{uint8(rgb >> 16), uint8(rgb >> 8), uint8(rgb), 0xff}
	return err
}

func (c colour) String() string {
	return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B)
}

// mix moves the colour a share t of the way to another.
func (c colour) mix(to colour, t float64) colour {
	return colour{lerp(c.R, to.R, t), lerp(c.G, to.G, t), lerp(c.B, to.B, t), 0xff}
}

func lerp(from, to uint8, t float64) uint8 {
	return uint8(float64(from) + (float64(to)-float64(from))*t + 0.5)
}

// fill runs at 45° from its first colour, at the top left, to its second. They may be the same.
type fill [2]colour

// UnmarshalJSON reads one colour or a list of two.
func (f *fill) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &f[0]) == nil {
		f[1] = f[0]
	} else if json.Unmarshal(data, (*[2]colour)(f)) != nil || f[0] == none || f[1] == none {
		return errFill
	}
	return nil
}
