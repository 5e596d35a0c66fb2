package page

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"steward/internal/logs"
)

func historyAndEvents(t *testing.T, b *browser) {
	c := newCluster(bruised())
	c.events = append(c.events, c.events[3]) // Two events may be alike in all that the page knows them by.
	b.open(serveWith(t, c, "").url)
	b.click("History")
	b.lists(".deployments .result", "live after less than 1s rolled back after 2s live after 4s")
	b.lists(".deployments > li:last-child :is(time, p)", "2027-01-04 13:00:00 1b93920 Add the app Ada 0c4e7d1 Add the agent Ada adds agent.service, app@.service")
	b.shows("app@1.service failed on web-1 at commit 389ce38")
	b.filter("app@.service")
	b.lists(".commits code", "389ce38 1b93920 0c4e7d1")
	b.press("Tab", " ")
	b.lists(".commits code", "389ce38")

	b.click("Events")
	b.lists(".events li > *", "2027-01-04 13:31:00 crashed app@2.service on web-1: exited with status 1 (4 times in all)")
	b.press(" ")
	b.filter("m")
	b.lists(".events .result", "moving unit moving unit machine lost crashed command")
	b.filter("mo")
	b.lists(".events .result", "moving unit moving unit")
	b.click("scheduler.service")
	b.lists("#unit", "scheduler.service")
}

func oneUnit(t *testing.T, b *browser) {
	b.open(serve(t, bruised()).url)
	b.click("app@2.service")
	b.lists(".placed li > *", "app@2.service on web-1 running commit 1b93920 age 90m restarts 4 it runs 1b93920, because 389ce38 failed")
	b.shows("The page shows logs only over HTTPS. Run stewardd logs app@2.service.")
	b.await("!document.querySelector('#token')")

	b.click("app@.service")
	b.lists(".placed b", "app@1.service app@2.service app@10.service")
	b.lists(".versions li > *", "3 copies 1b93920 Add the app Ada")
	b.lists(".why > li:nth-child(2) :is(p, .others li)",
		"app@2.service belongs on web-1: it is there already m-9, m-10: would do work-9: needs Role=web, has worker")
	b.lists(".deployments .result, .events .result", "rolled back after 2s live after 4s crashed")

	b.eval("location.hash = 'unit=agent.service'")
	b.click("Show more (45 left)")
	b.click("Show more (20 left)")
	b.lists(".placed li:last-child > span:first-of-type", "on m-70")
	b.eval("history.back()")
	b.lists("#unit", "app@.service")
}

// journal stands in for the API's route for logs, which takes one token.
type journal struct {
	token   string
	entries chan logs.Entry
	revoked chan struct{}
	open    atomic.Int64
}

func (j *journal) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	isValid := r.Header.Get("Authorization") == "Bearer "+j.token
	select {
	case <-j.revoked:
		isValid = false
	default:
	}
	if !isValid {
		http.Error(w, `{"error": {"message": "the token is not valid"}}`, http.StatusUnauthorized)
		return
	}
	j.open.Add(1)
	defer j.open.Add(-1)
	for e := (logs.Entry{Time: noon, Machine: "web-1", Unit: r.FormValue("unit"), Text: "listening"}); ; {
		_ = json.NewEncoder(w).Encode(e)
		_ = http.NewResponseController(w).Flush()
		select {
		case e = <-j.entries:
		case <-j.revoked:
			return
		case <-r.Context().Done():
			return
		}
	}
}

func logsNeedAToken(t *testing.T, b *browser) {
	j := &journal{token: "steward1_abc", entries: make(chan logs.Entry, 1000), revoked: make(chan struct{})}
	c, mux := newCluster(bruised()), http.NewServeMux()
	mux.Handle("/", Handler(c, "sesame"))
	mux.Handle("GET /v1/logs", j)
	server := httptest.NewUnstartedServer(mux)
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError) // The browser refuses each handshake once.
	server.StartTLS()
	t.Cleanup(server.Close)
	t.Cleanup(server.CloseClientConnections)
	b.call("Security.setIgnoreCertificateErrors", object{"ignore": true})
	b.call("Page.navigate", object{"url": strings.Replace(server.URL, "//", "//name:sesame@", 1) + "/#unit=app@1.service"})
	enter := func(token string) {
		b.await("!!window.token && (token.select(), true)")
		b.call("Input.insertText", object{"text": token})
		b.press("Enter")
	}

	enter("sésame")
	b.shows("that is not what `stewardd token create` prints")
	enter("steward1_other")
	b.shows("the token is not valid")
	enter(` "steward1_abc" `)
	b.lists(".lines li > *, #logs .warning", "2027-01-04 13:00:00 web-1 app@1 listening")

	b.setHidden(true)
	b.awaitThat("a hidden tab has let go of the logs", func() bool { return j.open.Load() == 0 })
	b.setHidden(false)
	b.click("app@.service")
	b.lists(".lines .faint", "web-1 app@")
	b.awaitThat("only one unit is followed", func() bool { return j.open.Load() == 1 })

	for i := range 600 {
		j.entries <- logs.Entry{Time: noon, Machine: "web-1", Unit: "app@2.service", Text: fmt.Sprint("line ", i)}
	}
	j.entries <- logs.Entry{Machine: "work-9", Problem: "it is not in the cluster now"}
	j.entries <- logs.Entry{Time: noon, Machine: "web-1", Unit: "app@2.service", Text: "<img src=x>\x1b[31m\u202e"}
	b.lists(".lines li:is(:first-child, :last-child) bdi", `line 101 <img src=x>\u001b[31m\u202e`)
	b.shows("cannot read the journal of work-9: it is not in the cluster now")
	b.await("!location.href.includes('steward1') && localStorage.length + sessionStorage.length === 0")

	close(j.revoked)
	b.await("!!window.token && !document.querySelector('.lines')")

	// The API's refusals have not cost the browser the page's own password.
	c.set(rolling())
	b.shows("Rolling out")
}
