package storetest

import (
	"os/exec"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// S3 starts SeaweedFS for the length of a test, with the bucket "files", and puts its keys in the
// environment. It returns the query of an s3:// URL that leads there.
func S3(t *testing.T) string {
	t.Helper()
	weed, err := exec.LookPath("weed")
	if err != nil {
		t.Skip("SeaweedFS (weed) is not in PATH")
	}
	t.Setenv("AWS_ACCESS_KEY_ID", "key")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	dir, port := t.TempDir(), FreePort(t)
	args := []string{
		"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64",
		"-s3", "-s3.ip.bind=127.0.0.1", "-s3.port=" + port, "-s3.port.iceberg=0",
	}
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		args = append(args, "-"+flag+"="+FreePort(t))
	}
	server := exec.CommandContext(t.Context(), weed, args...)
	server.Dir = dir
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })

	client, err := minio.New("127.0.0.1:"+port, &minio.Options{Creds: credentials.NewEnvAWS(), Region: "us-east-1"})
	require.NoError(t, err)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.NoError(c, client.MakeBucket(t.Context(), "files", minio.MakeBucketOptions{}))
	}, patience, 100*time.Millisecond)
	return "?region=us-east-1&endpoint=http://127.0.0.1:" + port
}
