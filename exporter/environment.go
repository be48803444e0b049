// Package exporter runs the Python half of training: gradient descent and the export to ONNX.
// The Python source travels inside the binary, and its pinned environment is set up on first use.
package exporter

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

var (
	//go:embed vitrine_exporter/*.py vitrine_exporter/*/*.py
	source embed.FS
	//go:embed pyproject.toml
	project []byte
	//go:embed constraints.txt
	constraints []byte
)

// installer fetches PyTorch's gigabytes several times as fast as pip does.
const installer = "uv==0.14.0"

// Python returns the interpreter to train with: the one that VITRINE_PYTHON names, or else that of the
// pinned environment in the user's cache, which is installed first if need be, with progress to log.
func Python(ctx context.Context, log io.Writer) (string, error) {
	if python := os.Getenv("VITRINE_PYTHON"); python != "" {
		return python, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("finding a place for the Python environment: %w", err)
	}
	pins := sha256.Sum256(slices.Concat(project, constraints))
	dir := filepath.Join(cache, "vitrine", fmt.Sprintf("python-%x", pins[:6]))
	if err := buildOnce(ctx, dir, func() error { return install(ctx, dir, log) }); err != nil {
		return "", fmt.Errorf("setting up the Python environment in %s: %w", dir, err)
	}
	return filepath.Join(dir, "bin", "python"), nil
}

// buildOnce has build fill dir, unless some process already has. A virtual environment cannot be moved
// into place, so a marker tells a finished one from the remains of an interrupted one.
func buildOnce(ctx context.Context, dir string, build func() error) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()

	marker := filepath.Join(dir, "complete")
	if _, err := os.Stat(marker); err == nil {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	if err := build(); err != nil {
		return err
	}
	return os.WriteFile(marker, nil, 0o644)
}

func install(ctx context.Context, dir string, log io.Writer) error {
	fmt.Fprintf(log, "Installing PyTorch into %s. This happens once, and takes up to 6 GB.\n", dir)
	for name, content := range map[string][]byte{"pyproject.toml": project, "constraints.txt": constraints} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			return err
		}
	}
	python := filepath.Join(dir, "bin", "python")
	for _, step := range [][]string{
		{"python3", "-c", `import sys; sys.version_info < (3, 11) and sys.exit("training needs Python 3.11 or later")`},
		{"python3", "-m", "venv", dir},
		{python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", installer},
		{python, "-m", "uv", "pip", "install", "--python", python, "-r", "pyproject.toml", "-c", "constraints.txt"},
	} {
		cmd := command(ctx, log, step...)
		cmd.Dir = dir
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", cmd, err)
		}
	}
	return nil
}

// command prepares a child process that is interrupted, and only later killed, when ctx ends: torchrun
// needs the time to stop its workers.
func command(ctx context.Context, log io.Writer, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 30 * time.Second
	return cmd
}
