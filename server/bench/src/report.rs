//! Named figures in named sections, printed as text or as JSON.

use std::fmt;

use serde_json::{Map, Value};

#[derive(Default)]
pub struct Report {
    sections: Vec<Section>,
}

pub struct Section {
    name: String,
    figures: Vec<(String, Value)>,
}

impl Report {
    pub fn section(&mut self, name: impl Into<String>) -> &mut Section {
        self.sections.push(Section { name: name.into(), figures: Vec::new() });
        self.sections.last_mut().expect("one was just added")
    }

    /// `{section: {figure: value}}`
    pub fn to_json(&self) -> Value {
        let figures = |section: &Section| Value::Object(section.figures.iter().cloned().collect());
        Value::Object(
            self.sections
                .iter()
                .map(|section| (section.name.clone(), figures(section)))
                .collect::<Map<_, _>>(),
        )
    }
}

impl Section {
    /// `name` ends in its unit, as in `scan_ms`.
    pub fn add(&mut self, name: impl Into<String>, value: impl Into<Value>) -> &mut Self {
        self.figures.push((name.into(), value.into()));
        self
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Section { name, figures } in &self.sections {
            writeln!(formatter, "{name}")?;
            for (name, value) in figures {
                let value = match (value, value.as_f64()) {
                    (Value::String(text), _) => text.clone(),
                    (_, Some(number)) if value.is_f64() => {
                        format!("{number:.*}", if number < 20.0 { 2 } else { 0 })
                    }
                    _ => value.to_string(),
                };
                writeln!(formatter, "  {:<36}{value:>12}", name.replace('_', " "))?;
            }
        }
        Ok(())
    }
}
