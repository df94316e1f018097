//! Headless chromium, driven over its DevTools pipe, so that a page gets real input.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// In pixels from the window's top left corner.
pub type Point = [f64; 2];

pub struct Browser {
    chromium: Child,
    replies: BufReader<ChildStdout>,
    /// The tab's, once there is one.
    session: Option<Value>,
}

impl Browser {
    /// Opens `page` in a window `width` pixels wide.
    pub fn open(page: &Path, width: u32) -> Self {
        // The pipe is descriptors 3 and 4.
        let script = "exec timeout 300 chromium --headless --no-sandbox --disable-gpu \
            --disable-background-networking --remote-debugging-pipe --user-data-dir=\"$0\" \
            3<&0 4>&1 </dev/null >/dev/null 2>&1";
        let mut command = Command::new("sh");
        command.args(["-c", script]).arg(page.with_file_name("profile"));
        let mut chromium = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(chromium.stdout.take().unwrap());
        let mut browser = Self { chromium, replies, session: None };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let tab = json!({ "targetId": tab["targetId"], "flatten": true });
        browser.session = Some(browser.call("Target.attachToTarget", tab)["sessionId"].take());
        browser.call("Runtime.enable", json!({}));
        browser.call("Page.enable", json!({}));
        browser.resize(width);
        browser.send("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        while browser.receive()["method"] != "Page.loadEventFired" {}
        browser
    }

    fn send(&mut self, method: &str, params: Value) {
        let mut message = json!({ "id": 1, "method": method, "params": params });
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        write!(self.chromium.stdin.as_ref().unwrap(), "{message}\0").unwrap();
    }

    /// Fails if the page throws, or writes to the console.
    fn receive(&mut self) -> Value {
        let mut text = Vec::new();
        self.replies.read_until(0, &mut text).unwrap();
        assert_eq!(text.pop(), Some(0), "chromium ended");
        let message: Value = serde_json::from_slice(&text).unwrap();
        let complaints = ["Runtime.exceptionThrown", "Runtime.consoleAPICalled"];
        let complains = complaints.iter().any(|&method| message["method"] == method);
        assert!(!complains && message["error"].is_null(), "{message}");
        message
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        loop {
            let mut message = self.receive();
            if !message["id"].is_null() {
                return message["result"].take();
            }
        }
    }

    /// The value of a JavaScript expression, once the page has taken in the input so far.
    pub fn value<T: DeserializeOwned>(&mut self, expression: &str) -> T {
        let expression = format!("new Promise(requestAnimationFrame).then(() => {expression})");
        let params =
            json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        let mut outcome = self.call("Runtime.evaluate", params);
        assert!(outcome["exceptionDetails"].is_null(), "{outcome}");
        serde_json::from_value(outcome["result"]["value"].take()).unwrap()
    }

    pub fn text(&mut self, selector: &str) -> String {
        self.value(&format!("document.querySelector('{selector}').textContent"))
    }

    /// An element's left, top, width and height.
    pub fn bounds(&mut self, selector: &str) -> [f64; 4] {
        self.value(&format!(
            "['x', 'y', 'width', 'height']
                .map((side) => document.querySelector('{selector}').getBoundingClientRect()[side])"
        ))
    }

    /// The window is tall enough for no page to scroll.
    pub fn resize(&mut self, width: u32) {
        let size =
            json!({ "width": width, "height": 6000, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    fn mouse(&mut self, kind: &str, [x, y]: Point, button: &str) {
        let event = json!({ "type": kind, "x": x, "y": y, "button": button, "clickCount": 1 });
        self.call("Input.dispatchMouseEvent", event);
    }

    pub fn point(&mut self, at: Point) {
        self.mouse("mouseMoved", at, "none");
    }

    pub fn drag(&mut self, from: Point, to: Point) {
        self.mouse("mousePressed", from, "left");
        self.mouse("mouseMoved", to, "left");
        self.mouse("mouseReleased", to, "left");
    }

    pub fn click(&mut self, selector: &str) {
        let scroll = "scrollIntoView({ block: 'center' })";
        self.value::<()>(&format!("void document.querySelector('{selector}').{scroll}"));
        let [left, top, width, height] = self.bounds(selector);
        let middle = [left + width / 2.0, top + height / 2.0];
        self.drag(middle, middle);
    }

    pub fn turn_wheel(&mut self, [x, y]: Point, pixels: f64) {
        let event = json!({ "type": "mouseWheel", "x": x, "y": y, "deltaX": 0, "deltaY": pixels });
        self.call("Input.dispatchMouseEvent", event);
    }

    pub fn press(&mut self, key: &str) {
        for kind in ["keyDown", "keyUp"] {
            self.call("Input.dispatchKeyEvent", json!({ "type": kind, "key": key }));
        }
    }

    /// Puts fingers down, moves each from its first point to its second, and lifts them.
    pub fn touch(&mut self, strokes: &[[Point; 2]]) {
        for (kind, end) in [("touchStart", 0), ("touchMove", 1)] {
            let fingers = strokes.iter().map(|stroke| stroke[end]);
            let fingers: Vec<Value> = fingers.map(|[x, y]| json!({ "x": x, "y": y })).collect();
            self.call("Input.dispatchTouchEvent", json!({ "type": kind, "touchPoints": fingers }));
        }
        self.call("Input.dispatchTouchEvent", json!({ "type": "touchEnd", "touchPoints": [] }));
    }
}

impl Drop for Browser {
    /// Chromium ends when its pipe closes, which `wait` sees to.
    fn drop(&mut self) {
        _ = self.chromium.wait();
    }
}
