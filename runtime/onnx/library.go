package onnx

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/google/renameio/v2"

	"vitrine/internal/fault"
)

// Version is the release of ONNX Runtime that Install fetches.
const Version = "1.31.1"

// A wheel is one of Microsoft's Python packages, which hold the library and are smaller than its
// other builds. Nothing in it but the library is used, so its version of Python does not matter.
type wheel struct {
	name, platform, sha256 string
	libraries              []string // the one to load comes last
}

const (
	linuxLibrary  = "libonnxruntime.so." + Version
	darwinLibrary = "libonnxruntime." + Version + ".dylib"
)

var wheels = map[string]wheel{
	"cpu on linux/amd64": {
		"onnxruntime", "manylinux_2_28_x86_64",
		"1f3dea47f2f0e5117c2404cea7d21fd253ae7836a3bf167a501cdfbb2600d536", []string{linuxLibrary},
	},
	"cpu on linux/arm64": {
		"onnxruntime", "manylinux_2_28_aarch64",
		"0b9a492176886992e0e875f06bc0367e333f5fff11711a2d642e18b02f3009cc", []string{linuxLibrary},
	},
	"cpu on darwin/arm64": {
		"onnxruntime", "macosx_14_0_arm64",
		"96dd2564b10ea7153ad9c207e7cd8e5917cb3ba521e0e0a62ac03486fdc8d56c", []string{darwinLibrary},
	},
	"cuda on linux/amd64": {
		"onnxruntime-gpu", "manylinux_2_28_x86_64",
		"05d548956197b9d01f59b625de740e0d6be3593f874e241a12dc0362650ecdf7",
		[]string{"libonnxruntime_providers_shared.so", "libonnxruntime_providers_cuda.so", linuxLibrary},
	},
}

func wheelFor(provider Provider) (wheel, error) {
	target := fmt.Sprintf("%s on %s/%s", provider, runtime.GOOS, runtime.GOARCH)
	w, ok := wheels[target]
	if !ok {
		return w, fault.New(fault.Unavailable, "",
			"Microsoft publishes no ONNX Runtime %s for %s: build it, and give the library's path", Version, target)
	}
	return w, nil
}

// in returns the path of the wheel's library in a folder, and whether all its parts are there.
func (w wheel) in(dir string) (library string, ok bool) {
	for _, name := range w.libraries {
		library = filepath.Join(dir, name)
		if _, err := os.Stat(library); err != nil {
			return "", false
		}
	}
	return library, true
}

func cacheDir(provider Provider) (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "vitrine", "onnxruntime-"+Version+"-"+string(provider)), err
}

func findLibrary(provider Provider) (string, error) {
	w, err := wheelFor(provider)
	if err != nil {
		return "", err
	}
	var dirs []string
	if program, err := os.Executable(); err == nil {
		bin := filepath.Dir(program)
		dirs = append(dirs, bin, filepath.Join(bin, "lib"), filepath.Join(bin, "..", "lib"))
	}
	if cache, err := cacheDir(provider); err == nil {
		dirs = append(dirs, cache)
	}
	for _, dir := range dirs {
		if library, ok := w.in(dir); ok {
			return library, nil
		}
	}
	return "", fault.New(fault.Unavailable, "",
		"ONNX Runtime %s for %s is not installed: run `vitrine setup --provider %[2]s`", Version, provider)
}

// Install fetches ONNX Runtime and its licence into dir, or into the user's cache if dir is empty,
// and returns the library's path. It does nothing if the library is there. It uses pip, and so
// whatever index or proxy pip is set up for.
func Install(ctx context.Context, provider Provider, dir string) (string, error) {
	w, err := wheelFor(provider)
	if err != nil {
		return "", err
	}
	if dir == "" {
		if dir, err = cacheDir(provider); err != nil {
			return "", err
		}
	}
	if library, ok := w.in(dir); ok {
		return library, nil
	}
	downloads, err := os.MkdirTemp("", "vitrine-setup-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(downloads)
	file, err := w.download(ctx, downloads)
	if err != nil {
		return "", err
	}
	if err := w.unpack(file, dir); err != nil {
		return "", fmt.Errorf("unpack %s: %w", filepath.Base(file), err)
	}
	library, _ := w.in(dir)
	return library, nil
}

func (w wheel) download(ctx context.Context, dir string) (string, error) {
	pip := exec.CommandContext(ctx, "python3", "-m", "pip", "download", "--quiet", "--disable-pip-version-check",
		"--no-deps", "--only-binary=:all:", "--python-version=3.12", "--platform="+w.platform,
		"--dest="+dir, w.name+"=="+Version)
	if output, err := pip.CombinedOutput(); err != nil {
		return "", fault.New(fault.Unavailable, "",
			"cannot fetch %s %s, which needs python3 with pip: %v\n%s", w.name, Version, err, output)
	}
	files, err := os.ReadDir(dir)
	if err != nil || len(files) != 1 {
		return "", errors.Join(fmt.Errorf("pip fetched %d files for one wheel", len(files)), err)
	}
	return filepath.Join(dir, files[0].Name()), nil
}

// unpack writes each file whole or not at all, and the library last, so that an interrupted
// installation is never taken for a finished one.
func (w wheel) unpack(file, dir string) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if sum := sha256.Sum256(data); hex.EncodeToString(sum[:]) != w.sha256 {
		return fmt.Errorf("its SHA-256 is %x, and not the pinned %s", sum, w.sha256)
	}
	archive, err := zip.OpenReader(file)
	if err != nil {
		return err
	}
	defer archive.Close()
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, name := range slices.Concat(notices, w.libraries) {
		member, target := path.Join("onnxruntime", "capi", name), name
		if slices.Contains(notices, name) {
			member, target = path.Join("onnxruntime", name), "onnxruntime-"+name
		}
		content, err := fs.ReadFile(archive, member)
		if err != nil {
			return err
		}
		if err := renameio.WriteFile(filepath.Join(dir, target), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

var notices = []string{"LICENSE", "ThirdPartyNotices.txt"}
