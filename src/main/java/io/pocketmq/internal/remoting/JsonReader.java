package io.pocketmq.internal.remoting;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pocketmq.internal.arguments.Checks;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/**
 * Reads the JSON that clients send, within bounds on its size and its nesting. No library does it, because the endpoint must run with the
 * jar's required dependencies alone. Its errors never quote the input, which may hold a signature.
 */
final class JsonReader {
    /** The largest usual body locks 4,096 queues, and is under half of this. */
    static final int MAX_BYTES = 2 << 20;

    static final int MAX_DEPTH = 32;

    private static final Object NULL = new Object();
    private static final String ESCAPES = "\"\\/bfnrt";
    private static final String ESCAPED = "\"\\/\b\f\n\r\t";

    private final String text;
    private int at;

    private JsonReader(String text) {
        this.text = text;
    }

    /** Reads one object, or throws {@link IllegalArgumentException}. */
    static JsonObject readObject(byte[] bytes) {
        Checks.bytes("JSON", bytes.length, MAX_BYTES);
        JsonReader reader = new JsonReader(new String(bytes, UTF_8));
        JsonObject object = reader.object(1);
        reader.skipSpace();
        if (reader.at < reader.text.length()) {
            throw reader.expected("its end");
        }
        return object;
    }

    private Object value(int depth) {
        if (depth > MAX_DEPTH) {
            throw new IllegalArgumentException("The JSON is nested more than " + MAX_DEPTH + " deep");
        } else if (take("null")) {
            return NULL;
        } else if (take("true")) {
            return true;
        } else if (take("false")) {
            return false;
        } else if (text.startsWith("{", at)) {
            return object(depth);
        } else if (text.startsWith("[", at)) {
            return array(depth);
        }
        return text.startsWith("\"", at) ? string() : numeral();
    }

    private JsonObject object(int depth) {
        Map<String, Object> members = new HashMap<>();
        require("{");
        if (!take("}")) {
            do {
                String name = string();
                require(":");
                Object value = value(depth + 1);
                if (value != NULL) {
                    members.put(name, value);
                }
            } while (take(","));
            require("}");
        }
        return new JsonObject(members);
    }

    private List<Object> array(int depth) {
        List<Object> elements = new ArrayList<>();
        require("[");
        if (!take("]")) {
            do {
                elements.add(value(depth + 1));
            } while (take(","));
            require("]");
        }
        return elements;
    }

    private String string() {
        require("\"");
        StringBuilder string = new StringBuilder();
        for (char c = next(); c != '"'; c = next()) {
            string.append(c == '\\' ? escaped() : c);
        }
        return string.toString();
    }

    private char escaped() {
        char c = next();
        if (c != 'u') {
            int known = ESCAPES.indexOf(c);
            if (known < 0) {
                throw expected("an escape");
            }
            return ESCAPED.charAt(known);
        }
        int code = 0;
        for (int i = 0; i < 4; i++) {
            char digit = next();
            if (!HexFormat.isHexDigit(digit)) {
                throw expected("a hexadecimal digit");
            }
            code = code << 4 | HexFormat.fromHexDigit(digit);
        }
        return (char) code;
    }

    private JsonObject.Numeral numeral() {
        int start = at;
        while (at < text.length() && "0123456789+-.eE".indexOf(text.charAt(at)) >= 0) {
            at++;
        }
        if (at == start) {
            throw expected("a value");
        }
        return new JsonObject.Numeral(text.substring(start, at));
    }

    private char next() {
        if (at == text.length()) {
            throw expected("a closing quote");
        }
        return text.charAt(at++);
    }

    private void skipSpace() {
        while (at < text.length() && " \t\r\n".indexOf(text.charAt(at)) >= 0) {
            at++;
        }
    }

    private boolean take(String token) {
        skipSpace();
        boolean found = text.startsWith(token, at);
        at += found ? token.length() : 0;
        return found;
    }

    private void require(String token) {
        if (!take(token)) {
            throw expected(token);
        }
    }

    private IllegalArgumentException expected(String what) {
        return new IllegalArgumentException("The JSON needs " + what + " at character " + at);
    }
}
