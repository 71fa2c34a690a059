"use client";

import { useEffect, useState } from "react";
import { lookUp } from "../../lookup.js";

export function InBrowser() {
  const [text, setText] = useState("");
  useEffect(() => void lookUp(location.search).then(setText), []);
  return <output>{text}</output>;
}
