//! [`kith_bindings::Session`] for JavaScript. A failure is thrown as its JSON text.

use kith_bindings::{Action, Failure, FileOptions};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = crypto, js_name = getRandomValues)]
    fn fill_random(bytes: &mut [u8]);
}

fn thrown(failure: Failure) -> String {
    failure.to_json()
}

#[wasm_bindgen]
#[derive(Default)]
pub struct Session(kith_bindings::Session);

#[wasm_bindgen]
impl Session {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    #[wasm_bindgen(js_name = readValues)]
    pub fn read_values(&mut self, values: &str, region: Option<String>) -> Result<String, String> {
        self.0.read_values(values, region.as_deref()).map_err(thrown)
    }

    #[wasm_bindgen(js_name = readFile)]
    pub fn read_file(
        &mut self,
        file: &[u8],
        region: Option<String>,
        columns: Vec<String>,
        separator: Option<String>,
        header: Option<String>,
    ) -> Result<String, String> {
        self.0.read_file(file, &FileOptions { region, columns, separator, header }).map_err(thrown)
    }

    pub fn start(&mut self, helper_key: &str, state: Option<String>) -> Result<u32, String> {
        let mut seed = [0; 16];
        fill_random(&mut seed);
        self.0.start(helper_key, state.as_deref(), seed).map_err(thrown)
    }

    pub fn begin(&mut self, token: Option<String>) -> Result<(), String> {
        self.0.begin(token).map_err(thrown)
    }

    pub fn deliver(&mut self, frame: Vec<u8>) -> Result<(), String> {
        self.0.deliver(frame).map_err(thrown)
    }

    /// A frame to send, or else `receive`, `close` or the name of a phase.
    #[wasm_bindgen(unchecked_return_type = "Uint8Array | string")]
    pub fn step(&mut self) -> Result<JsValue, String> {
        Ok(match self.0.step().map_err(thrown)? {
            Action::Send(frame) => frame.into_boxed_slice().into(),
            Action::Receive => "receive".into(),
            Action::Close => "close".into(),
            Action::Enter(phase) => phase.name().into(),
        })
    }

    pub fn finish(&mut self) -> Result<String, String> {
        self.0.finish().map_err(thrown)
    }
}
