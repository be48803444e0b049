// Package onnx runs graphs on ONNX Runtime: it installs and loads the library, opens sessions on
// the CPU or on CUDA, and gathers concurrent requests into batches.
package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	ort "github.com/yalue/onnxruntime_go"
	"golang.org/x/sys/cpu"

	"vitrine/internal/fault"
)

// Provider names the hardware that graphs run on.
type Provider string

// The providers.
const (
	CPU  Provider = "cpu"
	CUDA Provider = "cuda"
)

// Options configure a Runtime. The zero value runs on every CPU that the process may use.
type Options struct {
	// Library is the path of the shared library. If empty, it is looked for beside the program,
	// in ../lib, and where `vitrine setup` puts it.
	Library  string
	Provider Provider
	// Threads is how many runs of one model may be under way at once; GOMAXPROCS if zero. A run
	// keeps to one thread, which serves more requests than sharing each among the cores.
	Threads int
	// Observer, if set, is told of every batch once it has run. It is called concurrently.
	Observer func(kind string, batch int, start, end time.Time)
}

// Runtime opens sessions. It holds nothing that needs closing: the library stays loaded for the
// life of the process, and any number of Runtimes share it.
type Runtime struct {
	options Options
}

// Open loads ONNX Runtime, unless it is loaded, and checks that the provider is there.
func Open(options Options) (*Runtime, error) {
	options.Provider = cmp.Or(options.Provider, CPU)
	options.Threads = cmp.Or(options.Threads, runtime.GOMAXPROCS(0))
	if options.Provider != CPU && options.Provider != CUDA {
		return nil, fault.New(fault.Invalid, "provider", "%q is neither cpu nor cuda", options.Provider)
	}
	if options.Threads < 0 {
		return nil, fault.New(fault.Invalid, "threads", "must not be negative")
	}
	if err := load(options.Library, options.Provider); err != nil {
		return nil, err
	}
	rt := &Runtime{options}
	trial, err := rt.sessionOptions()
	if err != nil {
		return nil, err
	}
	return rt, trial.Destroy()
}

// Provider returns the hardware that this Runtime's sessions run on.
func (rt *Runtime) Provider() Provider { return rt.options.Provider }

// Threads returns how many runs of one model may be under way at once.
func (rt *Runtime) Threads() int { return rt.options.Threads }

var loading sync.Mutex

// load loads the library once in a process. Later calls keep the first one's.
func load(library string, provider Provider) (err error) {
	loading.Lock()
	defer loading.Unlock()
	if ort.IsInitialized() {
		return nil
	}
	if library == "" {
		if library, err = findLibrary(provider); err != nil {
			return err
		}
	}
	// The library reports its own start, so the API's switch would come too late.
	if err := os.Setenv("ORT_DISABLE_TELEMETRY", "1"); err != nil {
		return err
	}
	ort.SetSharedLibraryPath(library)
	if err := ort.InitializeEnvironment(ort.WithLogLevelError()); err != nil {
		return fault.New(fault.Unavailable, "",
			"cannot load %s as ONNX Runtime %s or later, which `vitrine setup` fetches: %v", library, Version, err)
	}
	return nil
}

func (rt *Runtime) sessionOptions() (*ort.SessionOptions, error) {
	options, err := ort.NewSessionOptions()
	if err != nil {
		return nil, fmt.Errorf("make session options: %w", err)
	}
	// With one thread a run stays on its caller's: there is no pool to spin, nor to be sized by
	// the host's cores where a container's quota is smaller.
	err = errors.Join(options.SetIntraOpNumThreads(1), options.SetInterOpNumThreads(1))
	// Without VNNI the fast int8 kernels saturate. The exact ones take twice as long, with it too.
	if err == nil && cpu.X86.HasSSE2 && !cpu.X86.HasAVX512VNNI && !cpu.X86.HasAVXVNNI {
		err = options.AddSessionConfigEntry("session.x64quantprecision", "1")
	}
	if err == nil && rt.options.Provider == CUDA {
		err = useCUDA(options)
	}
	if err != nil {
		return nil, errors.Join(err, options.Destroy())
	}
	return options, nil
}

func useCUDA(options *ort.SessionOptions) error {
	cuda, err := ort.NewCUDAProviderOptions()
	if err == nil {
		defer cuda.Destroy() //nolint:errcheck // It fails only when called twice.
		// The default search times every convolution anew for each size of batch.
		err = errors.Join(
			cuda.Update(map[string]string{"cudnn_conv_algo_search": "HEURISTIC"}),
			options.AppendExecutionProviderCUDA(cuda))
	}
	if err != nil {
		return fault.New(fault.Unavailable, "provider",
			"CUDA is not available. It needs an NVIDIA GPU, its driver, CUDA and cuDNN, and `vitrine setup --provider cuda`: %v", err)
	}
	return nil
}
