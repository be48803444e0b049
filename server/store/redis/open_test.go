package redis

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
	"vitrine/server/store/storetest"
)

func TestRefusesSettingsThatLoseCounts(t *testing.T) {
	t.Parallel()
	for setting, fix := range map[string]string{
		"appendonly no":                 "redis-server --appendonly yes --appendfsync always\n",
		"appendfsync no":                "redis-cli config set appendfsync always\n",
		"maxmemory-policy volatile-lru": "redis-server --maxmemory-policy noeviction\n",
	} {
		server := storetest.StartServer(t, setting)
		_, err := Open(t.Context(), server.URL())
		assert.Equal(t, fault.Invalid, fault.CodeOf(err))
		assert.ErrorContains(t, err, fix)
		assert.ErrorContains(t, err, "?durability=none")
		assert.EqualValues(t, 0, server.Do("DBSIZE"))
		open(t, server.URL()+"?durability=none")
	}
}

func TestAcceptsManagedServers(t *testing.T) {
	t.Parallel()
	for _, settings := range [][]string{
		{"appendfsync everysec"},
		{`rename-command CONFIG ""`, "appendonly no"},
		{"user default on nopass ~vitrine:* +@all -@dangerous"},
	} {
		s := open(t, storetest.StartServer(t, settings...).URL())
		storetest.WriteSample(t, s)
		storetest.CheckSample(t, s)
	}
	_, err := Open(t.Context(), storetest.StartServer(t, `rename-command CONFIG ""`, "maxmemory-policy allkeys-lru").URL())
	assert.ErrorContains(t, err, "noeviction")
}

func TestRefusesAnotherFormat(t *testing.T) {
	t.Parallel()
	server := storetest.StartServer(t)
	server.Do("SET", formatKey, "2")
	_, err := Open(t.Context(), server.URL())
	assert.ErrorContains(t, err, `holds format "2"`)
}

func TestErrorsNameTheCauseAndNoPassword(t *testing.T) {
	t.Parallel()
	guarded, nobody := storetest.StartServer(t, "requirepass right").Addr, "127.0.0.1:"+storetest.FreePort(t)
	for url, cause := range map[string]string{
		"redis://:secret@" + guarded:                                         "WRONGPASS",
		"redis://" + guarded:                                                 "NOAUTH",
		"redis://:secret@" + nobody:                                          "refused",
		"redis+cluster://:secret@" + nobody:                                  "refused",
		"redis+sentinel://" + nobody + "?master_name=m&password=secret":      "sentinel",
		"redis+sentinel://" + nobody + "?master_name=m&password=my&secret=1": "percent-encoded",
		"redis+sentinel://:secret@" + nobody:                                 "master_name",
		"redis://:12/secret@" + nobody:                                       "Percent-encode",
		"redis://:12#secret@" + nobody:                                       "Percent-encode",
		"redis://:sec%ret secret@" + nobody:                                  "Percent-encode",
		"redis://:secret@" + nobody + "?colour=red":                          "colour",
		"redis://:secret@" + nobody + "?durability=no":                       "durability",
		"redis://:secret@" + nobody + "?replicas=-1":                         "replicas",
		"redis://:secret@" + nobody + "?tls_ca=ca.pem":                       "rediss",
		"rediss://:secret@" + nobody + "?tls_ca=absent.pem":                  "absent.pem",
		"redis+ring://:secret@" + nobody:                                     "ring",
	} {
		_, err := Open(t.Context(), url)
		require.ErrorContains(t, err, cause, url)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestTLSAndPassword(t *testing.T) {
	t.Parallel()
	file, port := selfSigned(t), storetest.FreePort(t)
	storetest.StartServer(t, "requirepass p@ss/word", "tls-port "+port, "tls-cert-file "+file, "tls-key-file "+file, "tls-ca-cert-file "+file)
	address := "rediss://:" + url.QueryEscape("p@ss/word") + "@127.0.0.1:" + port
	_, err := Open(t.Context(), address)
	require.ErrorContains(t, err, "unknown authority")
	storetest.Run(t, open(t, address+"?"+url.Values{"tls_ca": {file}, "tls_cert": {file}, "tls_key": {file}}.Encode()))
}

// selfSigned returns a file with a key and its certificate, for both ends of a loopback connection.
func selfSigned(t *testing.T) string {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), NotBefore: time.Now().Add(-time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	template.Subject.CommonName = "test"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)

	file := filepath.Join(t.TempDir(), "both.pem")
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	require.NoError(t, os.WriteFile(file, both, 0o600))
	return file
}
