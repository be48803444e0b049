// Package halfjpeg decodes the common kind of JPEG at half its size, several times as fast as
// image/jpeg decodes it whole: of each block's 8×8 frequencies it transforms only the lowest 4×4.
//
// It reads baseline YCbCr files with one scan (ITU-T T.81), and reports no errors. Whatever is
// unusual or damaged it declines, and leaves to image/jpeg.
package halfjpeg

import (
	"bytes"
	"encoding/binary"
	"image"
)

// Markers, each of which follows a byte 0xff.
const (
	sof0  = 0xc0 // baseline frame
	dht   = 0xc4 // Huffman tables
	rst0  = 0xd0 // the first of eight restart markers
	eoi   = 0xd9 // end of image
	sos   = 0xda // start of scan
	dqt   = 0xdb // quantisation tables
	dri   = 0xdd // restart interval
	app0  = 0xe0
	adobe = 0xee
	app15 = 0xef
	com   = 0xfe
)

type decoder struct {
	size       image.Point
	components [3]component
	quant      [4][64]int32   // in zigzag order
	huffman    [2][2]*huffman // DC and then AC, by number
	interval   int            // units between restart markers, or 0
}

type component struct {
	id     byte
	blocks image.Point // in a unit
	quant  *[64]int32
	dc, ac *huffman
}

var ratios = map[image.Point]image.YCbCrSubsampleRatio{
	{1, 1}: image.YCbCrSubsampleRatio444,
	{2, 1}: image.YCbCrSubsampleRatio422,
	{1, 2}: image.YCbCrSubsampleRatio440,
	{2, 2}: image.YCbCrSubsampleRatio420,
}

// Decode returns the image at half its size, rounded up, or false. It declines a file whose size is
// not the one given, so the caller's check of that size bounds the memory used.
func Decode(data []byte, size image.Point) (*image.YCbCr, bool) {
	d := decoder{size: size}
	data, ok := bytes.CutPrefix(data, []byte("\xff\xd8"))
	for ok && len(data) >= 4 && data[0] == 0xff {
		marker, end := data[1], 2+int(binary.BigEndian.Uint16(data[2:]))
		if end < 4 || end > len(data) {
			break
		}
		segment := data[4:end]
		data = data[end:]
		switch marker {
		case sof0:
			ok = d.readFrame(segment)
		case dqt:
			ok = d.readQuant(segment)
		case dht:
			ok = d.readHuffman(segment)
		case dri:
			if ok = len(segment) == 2; ok {
				d.interval = int(binary.BigEndian.Uint16(segment))
			}
		case adobe:
			ok = len(segment) >= 12 && segment[11] == 1 // Any other transform is not from YCbCr.
		case sos:
			if !d.readScanHeader(segment) {
				return nil, false
			}
			return d.readScan(data)
		default:
			ok = marker == com || app0 <= marker && marker <= app15
		}
	}
	return nil, false
}

func (d *decoder) readFrame(s []byte) bool {
	if len(s) != 15 || s[0] != 8 || s[5] != 3 || d.components[0].quant != nil {
		return false
	}
	size := image.Pt(int(binary.BigEndian.Uint16(s[3:])), int(binary.BigEndian.Uint16(s[1:])))
	for i := range d.components {
		id, sampling, table := s[6+3*i], s[7+3*i], s[8+3*i]
		// Components are numbered from 0 or 1. Letters would mean RGB.
		if id != s[6]+byte(i) || id > 3 || table > 3 || i > 0 && sampling != 0x11 {
			return false
		}
		d.components[i] = component{id: id, blocks: image.Pt(int(sampling>>4), int(sampling&15)), quant: &d.quant[table]}
	}
	_, common := ratios[d.components[0].blocks]
	return common && size == d.size
}

func (d *decoder) readQuant(s []byte) bool {
	for ; len(s) >= 65 && s[0] <= 3; s = s[65:] {
		for k, step := range s[1:65] {
			d.quant[s[0]][k] = int32(step)
		}
	}
	return len(s) == 0
}

func (d *decoder) readHuffman(s []byte) bool {
	for len(s) > 17 {
		class, number, counts := s[0]>>4, s[0]&15, s[1:17]
		end := 17
		for _, count := range counts {
			end += int(count)
		}
		if class > 1 || number > 1 || end == 17 || end > min(17+256, len(s)) {
			return false
		}
		table, ok := newHuffman(counts, s[17:end])
		if !ok {
			return false
		}
		d.huffman[class][number], s = table, s[end:]
	}
	return len(s) == 0
}

func (d *decoder) readScanHeader(s []byte) bool {
	if len(s) != 10 || s[0] != 3 {
		return false
	}
	for i := range d.components {
		c, id, dc, ac := &d.components[i], s[1+2*i], s[2+2*i]>>4, s[2+2*i]&15
		if c.quant == nil || id != c.id || dc > 1 || ac > 1 {
			return false
		}
		if c.dc, c.ac = d.huffman[0][dc], d.huffman[1][ac]; c.dc == nil || c.ac == nil {
			return false
		}
	}
	return true
}

// readScan decodes the units, each of which holds every component's blocks for one patch of the image.
func (d *decoder) readScan(data []byte) (*image.YCbCr, bool) {
	luma := d.components[0].blocks
	across, down := (d.size.X+8*luma.X-1)/(8*luma.X), (d.size.Y+8*luma.Y-1)/(8*luma.Y)
	img := image.NewYCbCr(image.Rect(0, 0, across*4*luma.X, down*4*luma.Y), ratios[luma])
	img.Rect.Max = d.size.Add(image.Pt(1, 1)).Div(2)
	planes, strides := [3][]byte{img.Y, img.Cb, img.Cr}, [3]int{img.YStride, img.CStride, img.CStride}

	bits := bitReader{data: make([]byte, 0, len(data)+padding)}
	var marker byte
	var dc [3]int32
	for unit := range across * down {
		if unit == 0 || d.interval > 0 && unit%d.interval == 0 {
			if unit > 0 && (marker != rst0+byte(unit/d.interval-1)%8 || !bits.finished()) {
				return nil, false
			}
			marker, data = bits.start(data)
			dc = [3]int32{}
		}
		column, row := unit%across, unit/across
		for i := range d.components {
			c := &d.components[i]
			for y := row * c.blocks.Y; y < (row+1)*c.blocks.Y; y++ {
				for x := column * c.blocks.X; x < (column+1)*c.blocks.X; x++ {
					if !bits.readBlock(c, &dc[i], planes[i][4*(y*strides[i]+x):], strides[i]) {
						return nil, false
					}
				}
			}
		}
	}
	return img, marker == eoi && bits.finished()
}
