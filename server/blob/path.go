package blob

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// layout is the version of the paths, and their first part.
const layout = "v1"

// maxSegment is well under the 255 bytes that file systems allow in a name.
const maxSegment = 128

// path returns v1/ADVERTISER/HA/HASH, where HA spreads the files over 256 folders. The advertiser
// is in hexadecimal, cut into segments, since file systems differ on case, dots and Unicode.
func (n Name) path() string {
	path, advertiser := layout+"/_", hex.EncodeToString([]byte(n.Advertiser))
	for ; len(advertiser) > maxSegment; advertiser = advertiser[maxSegment:] {
		path += advertiser[:maxSegment] + "/_"
	}
	return path + advertiser + "/" + n.Hash[:2] + "/" + n.Hash
}

// parsePath is the inverse of Name.path. It reports false for any other file.
func parsePath(path string) (Name, bool) {
	parts := strings.Split(path, "/")
	if len(parts) < 4 || !isHash(parts[len(parts)-1]) {
		return Name{}, false
	}
	advertiser, err := hex.DecodeString(strings.ReplaceAll(strings.Join(parts[1:len(parts)-2], ""), "_", ""))
	name := Name{string(advertiser), parts[len(parts)-1]}
	return name, err == nil && name.path() == path
}

func isHash(text string) bool {
	return len(text) == 2*sha256.Size && strings.Trim(text, "0123456789abcdef") == ""
}
