package page

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
)

// content is all that the browser is told. These types embed none of the view's, so that a field which is
// added there is not published by accident.
type content interface {
	summary | listing[deployment] | listing[event] | unitPage
}

// feed serves some content that is made anew for each request.
func feed[C content](contentFor func(*http.Request) C) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { encode(contentFor(r)).serve(w, r) }
}

// encoded is some content, ready for any browser.
type encoded struct {
	plain  []byte
	zipped func() []byte
	etag   string
}

// encode cannot fail: it writes strings, numbers and times to memory.
func encode[C content](c C) encoded {
	plain, _ := json.Marshal(c)
	zip := func() []byte {
		var zipped bytes.Buffer
		zipper := gzip.NewWriter(&zipped)
		_, _ = zipper.Write(plain)
		_ = zipper.Close()
		return zipped.Bytes()
	}
	return encoded{plain, sync.OnceValue(zip), fmt.Sprintf(`W/"%.16x"`, sha256.Sum256(plain))}
}

func (e encoded) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("ETag", e.etag)
	if r.Header.Get("If-None-Match") == e.etag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	body := e.plain
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		body = e.zipped()
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body) // If this fails, the browser asks again.
}
