package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"image"
	"io"
	"math"
	"slices"

	"golang.org/x/image/riff"
	"golang.org/x/image/webp"
)

// The extended header, VP8X, as it lies at the start of a file.
const (
	webpFlagsAt   = 20
	webpAnimated  = 1 << 1
	webpHasAlpha  = 1 << 4
	webpCanvasAt  = 24
	webpHeaderEnd = 30
)

// decodeWebP adds to the library what it lacks: animations, and the right range of colours.
func decodeWebP(r io.Reader) (image.Image, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	if len(data) < webpHeaderEnd || string(data[12:16]) != "VP8X" || data[webpFlagsAt]&webpAnimated == 0 {
		return decodeStillWebP(data)
	}
	frame, err := firstFrame(data)
	if err != nil {
		return nil, err
	}
	// A frame starts with x/2, y/2, width-1, height-1 and duration, three bytes each, and its flags.
	const sizeAt, chunksAt = 6, 16
	if len(frame) < chunksAt {
		return nil, io.ErrUnexpectedEOF
	}
	at := uint24Pair(frame).Mul(2)
	if last, canvas := at.Add(uint24Pair(frame[sizeAt:])), uint24Pair(data[webpCanvasAt:]); last.X > canvas.X || last.Y > canvas.Y {
		return nil, errors.New("its first frame lies outside its canvas")
	}
	still := slices.Concat(data[:webpCanvasAt], frame[sizeAt:sizeAt+6], frame[chunksAt:])
	binary.LittleEndian.PutUint32(still[4:], uint32(len(still)-8))
	still[webpFlagsAt] = 0
	if bytes.HasPrefix(frame[chunksAt:], []byte("ALPH")) {
		still[webpFlagsAt] = webpHasAlpha
	}
	img, err := decodeStillWebP(still)
	if err != nil {
		return nil, err
	}
	placed := toRGBA(img)
	placed.Rect = placed.Rect.Add(at)
	return placed, nil
}

func firstFrame(data []byte) ([]byte, error) {
	_, chunks, err := riff.NewReader(bytes.NewReader(data))
	for err == nil {
		var id riff.FourCC
		var chunk io.Reader
		if id, _, chunk, err = chunks.Next(); err == nil && string(id[:]) == "ANMF" {
			return io.ReadAll(chunk)
		}
	}
	return nil, err
}

func uint24Pair(b []byte) image.Point {
	return image.Pt(int(b[0])|int(b[1])<<8|int(b[2])<<16, int(b[3])|int(b[4])<<8|int(b[5])<<16)
}

// decodeStillWebP stretches a lossy image's levels. VP8 stores video's range, in which white is
// 235, and the library hands that over as JPEG's full range, so that white would come out grey.
func decodeStillWebP(data []byte) (image.Image, error) {
	img, err := webp.Decode(bytes.NewReader(data))
	planes, _ := img.(*image.YCbCr)
	if withAlpha, ok := img.(*image.NYCbCrA); ok {
		planes = &withAlpha.YCbCr
	}
	if planes != nil {
		stretch(planes.Y, 16, 0, 255.0/219)
		stretch(planes.Cb, 128, 128, 255.0/224)
		stretch(planes.Cr, 128, 128, 255.0/224)
	}
	return img, err
}

// stretch maps each level v to (v − from)·gain + to.
func stretch(levels []byte, from, to, gain float64) {
	var table [256]byte
	for v := range table {
		table[v] = byte(min(max(math.Round((float64(v)-from)*gain+to), 0), 255))
	}
	for i, v := range levels {
		levels[i] = table[v]
	}
}
