package page

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"steward/testenv"
)

const patience = time.Minute

type object = map[string]any

// browser is one tab of a headless Chromium, driven over the DevTools pipe.
type browser struct {
	t        *testing.T
	commands *os.File
	answers  *os.File
	reader   *bufio.Reader
	session  string
	lastID   int
	// password answers the browser's prompt for one.
	password string
	// complaints are exceptions and breaches of the content security policy.
	complaints []string
}

func startBrowser(t *testing.T) *browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		testenv.Unavailable(t, "chromium is not on PATH")
	}
	check(t, err)
	cmd := exec.Command(path, "--headless", "--remote-debugging-pipe", "--user-data-dir="+t.TempDir(), "--disable-gpu", "--disable-quic",
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-proxy-server",
		"--host-resolver-rules=MAP status.example.com 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // Chromium does not start as root without it
	}
	theirCommands, commands, err := os.Pipe()
	check(t, err)
	answers, theirAnswers, err := os.Pipe()
	check(t, err)
	cmd.ExtraFiles = []*os.File{theirCommands, theirAnswers}
	// Its children inherit this pipe, so Wait also waits until none of them writes to the profile.
	cmd.Stderr, cmd.WaitDelay = io.Discard, patience
	check(t, cmd.Start())
	theirCommands.Close()
	theirAnswers.Close()
	t.Cleanup(func() {
		commands.Close() // which tells it to exit
		defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
		answers.Close()
	})

	b := &browser{t: t, commands: commands, answers: answers, reader: bufio.NewReader(answers)}
	target := b.call("Target.createTarget", object{"url": "about:blank"}).TargetID
	b.session = b.call("Target.attachToTarget", object{"targetId": target, "flatten": true}).SessionID
	b.call("Runtime.enable", nil)
	b.call("Log.enable", nil)
	b.call("Emulation.setFocusEmulationEnabled", object{"enabled": true})
	b.call("Emulation.setTimezoneOverride", object{"timezoneId": "Europe/Paris"})
	b.resize(1200, 800)
	return b
}

// result has the fields that the tests read, of all methods' results.
type result struct {
	TargetID, SessionID string
	Data                []byte
	Result              struct{ Value json.RawMessage }
}

type message struct {
	ID     int
	Result result
	Error  json.RawMessage
	Method string
	Params struct {
		RequestID        string
		ExceptionDetails json.RawMessage
		Entry            struct{ Source, Text string }
	}
}

func (b *browser) send(method string, params object) (id int) {
	b.lastID++
	data, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  object `json:"params,omitempty"`
	}{b.lastID, b.session, method, params})
	check(b.t, err)
	_, err = b.commands.Write(append(data, 0))
	check(b.t, err)
	return b.lastID
}

func (b *browser) exchange(method string, params object) message {
	b.t.Helper()
	id := b.send(method, params)
	check(b.t, b.answers.SetReadDeadline(time.Now().Add(patience)))
	for {
		data, err := b.reader.ReadBytes(0)
		check(b.t, err)
		var m message
		check(b.t, json.Unmarshal(data[:len(data)-1], &m))
		switch {
		case m.ID == id:
			return m
		case m.Method == "Runtime.exceptionThrown", m.Params.Entry.Source == "security":
			b.complaints = append(b.complaints, string(m.Params.ExceptionDetails)+m.Params.Entry.Text)
		case m.Method == "Fetch.requestPaused":
			b.send("Fetch.continueRequest", object{"requestId": m.Params.RequestID})
		case m.Method == "Fetch.authRequired":
			answer := object{"response": "ProvideCredentials", "username": "anyone", "password": b.password}
			b.send("Fetch.continueWithAuth", object{"requestId": m.Params.RequestID, "authChallengeResponse": answer})
		}
	}
}

func (b *browser) call(method string, params object) result {
	b.t.Helper()
	m := b.exchange(method, params)
	if m.Error != nil {
		b.t.Fatalf("%s: %s", method, m.Error)
	}
	return m.Result
}

// eval gives a JavaScript expression's value as JSON, or nothing if it fails, as it may while a page loads.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	return string(b.exchange("Runtime.evaluate", object{"expression": expression, "returnByValue": true}).Result.Result.Value)
}

// await waits until a JavaScript expression is true.
func (b *browser) await(format string, args ...any) {
	b.t.Helper()
	expression := fmt.Sprintf(format, args...)
	b.awaitThat(expression, func() bool { return b.eval(expression) == "true" })
}

func (b *browser) awaitThat(what string, holds func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) || len(b.complaints) > 0 {
			b.t.Fatalf("never true: %s\ncomplaints: %q\npage: %.3000s", what, b.complaints, b.eval("document.body.innerText"))
		}
	}
	if len(b.complaints) > 0 {
		b.t.Fatalf("the browser complains: %q", b.complaints)
	}
}

// shows waits until a text is in the part of the page that is not folded away.
func (b *browser) shows(text string) {
	b.t.Helper()
	b.await("document.body.innerText.includes(%q)", text)
}

// lists waits until the elements that match a selector have exactly these texts, joined by spaces.
func (b *browser) lists(selector, texts string) {
	b.t.Helper()
	b.await("[...document.querySelectorAll(%q)].map(e => e.textContent).join(' ') === %q", selector, texts)
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.call("Page.navigate", object{"url": url})
	b.await("location.href === %q && !!document.querySelector('h1.marked')", url)
}

func (b *browser) resize(width, height int) {
	b.call("Emulation.setDeviceMetricsOverride", object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

// press presses keys, each a character, "Tab" or "Enter".
func (b *browser) press(keys ...string) {
	for _, key := range keys {
		code, named := map[string]int{"Tab": '\t', "Enter": '\r', " ": ' '}[key]
		text := key
		if named {
			text = string(rune(code))
		}
		b.call("Input.dispatchKeyEvent", object{"type": "keyDown", "key": key, "text": text, "windowsVirtualKeyCode": code})
		b.call("Input.dispatchKeyEvent", object{"type": "keyUp", "key": key, "windowsVirtualKeyCode": code})
	}
}

// filter types over what is in the filter.
func (b *browser) filter(text string) {
	b.eval("filter.select()")
	b.call("Input.insertText", object{"text": text})
}

// click clicks the first link or button that has a text.
func (b *browser) click(text string) {
	b.t.Helper()
	b.await("[...document.querySelectorAll('a, button')].some(e => e.textContent === %q && (e.click(), true))", text)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
