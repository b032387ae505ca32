package io.pocketmq.internal.remoting;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Collection;
import java.util.HexFormat;
import java.util.Map;

/** Writes JSON as RocketMQ's clients read it: a key can be a bare number, or even an object. */
final class JsonWriter {
    private final StringBuilder out = new StringBuilder();

    private JsonWriter() {}

    /** Writes maps, collections, numbers and booleans as such, and anything else as its text. */
    static byte[] write(Map<?, ?> object) {
        JsonWriter writer = new JsonWriter();
        writer.value(object);
        return writer.out.toString().getBytes(UTF_8);
    }

    private void value(Object value) {
        String separator = "";
        if (value instanceof Map<?, ?> map) {
            out.append('{');
            for (Map.Entry<?, ?> member : map.entrySet()) {
                out.append(separator);
                value(member.getKey());
                out.append(':');
                value(member.getValue());
                separator = ",";
            }
            out.append('}');
        } else if (value instanceof Collection<?> elements) {
            out.append('[');
            for (Object element : elements) {
                out.append(separator);
                value(element);
                separator = ",";
            }
            out.append(']');
        } else if (value instanceof Number || value instanceof Boolean) {
            out.append(value);
        } else {
            string(value.toString());
        }
    }

    private void string(String text) {
        out.append('"');
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c < ' ') {
                out.append("\\u").append(HexFormat.of().toHexDigits(c));
            } else {
                out.append(c == '"' || c == '\\' ? "\\" : "").append(c);
            }
        }
        out.append('"');
    }
}
