package io.pocketmq.internal.cli.text;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.io.JsonEOFException;
import io.pocketmq.internal.arguments.Checks;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Writes JSON on one line and reads it strictly. What is written is safe on a terminal. */
public final class Json {
    private static final JsonFactory FACTORY = new JsonFactoryBuilder()
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxStringLength(Integer.MAX_VALUE)
                    .build())
            .build();

    private static final String PARSER_ADVICE = "( ?\\((start marker|for \\w+ starting) at |: enable `|: maybe a ).*";

    private Json() {}

    /** Writes maps, collections, numbers and booleans as such, a duration in milliseconds, and the rest as strings. */
    public static String write(@Nullable Object value) {
        StringWriter text = new StringWriter();
        try (JsonGenerator json = FACTORY.createGenerator(text)) {
            write(json, value);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        // JSON lets DEL, C1 controls and direction marks stand in a string. Their escapes mean the same there.
        return Text.escape(text.toString());
    }

    private static void write(JsonGenerator json, @Nullable Object value) throws IOException {
        if (value == null) {
            json.writeNull();
        } else if (value instanceof Map<?, ?> map) {
            json.writeStartObject();
            for (Map.Entry<?, ?> entry : map.entrySet()) {
                json.writeFieldName(String.valueOf(entry.getKey()));
                write(json, entry.getValue());
            }
            json.writeEndObject();
        } else if (value instanceof Collection<?> values) {
            json.writeStartArray();
            for (Object element : values) {
                write(json, element);
            }
            json.writeEndArray();
        } else if (value instanceof Double number) {
            json.writeNumber(Math.round(number * 1000) / 1000.0);
        } else if (value instanceof Number number) {
            json.writeNumber(number.longValue());
        } else if (value instanceof Duration duration) {
            json.writeNumber(duration.toMillis());
        } else if (value instanceof Boolean flag) {
            json.writeBoolean(flag);
        } else {
            json.writeString(value.toString());
        }
    }

    /** A number or a boolean, as it was spelt. */
    public record Literal(String text) {}

    /**
     * Reads one object. Its values are maps, lists, strings, {@link Literal}s and nulls.
     *
     * @throws IllegalArgumentException if the text is anything else
     */
    public static Map<String, @Nullable Object> readObject(String text) {
        try (JsonParser json = FACTORY.createParser(text)) {
            if (json.nextToken() != JsonToken.START_OBJECT) {
                throw new IllegalArgumentException("Expected a JSON object, which starts with \"{\"");
            }
            Map<String, @Nullable Object> object = readFields(json);
            if (json.nextToken() != null) {
                throw new IllegalArgumentException("More follows the JSON object");
            }
            return object;
        } catch (JsonEOFException e) {
            throw new IllegalArgumentException("Not valid JSON: it is cut short, before the object ends", e);
        } catch (JsonProcessingException e) {
            String column = e.getLocation() == null
                    ? ""
                    : " at column " + e.getLocation().getColumnNr();
            // What follows the problem is for programmers: the parser's own place, or a feature of it to switch on.
            String problem = e.getOriginalMessage().replaceFirst(PARSER_ADVICE, "");
            throw new IllegalArgumentException("Not valid JSON" + column + ": " + problem, e);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Map<String, @Nullable Object> readFields(JsonParser json) throws IOException {
        Map<String, @Nullable Object> object = new LinkedHashMap<>();
        while (json.nextToken() != JsonToken.END_OBJECT) {
            String name = json.currentName();
            json.nextToken();
            object.put(name, readValue(json));
        }
        return object;
    }

    private static @Nullable Object readValue(JsonParser json) throws IOException {
        return switch (json.currentToken()) {
            case START_OBJECT -> readFields(json);
            case START_ARRAY -> {
                List<@Nullable Object> list = new ArrayList<>();
                while (json.nextToken() != JsonToken.END_ARRAY) {
                    list.add(readValue(json));
                }
                yield list;
            }
            case VALUE_NULL -> null;
            case VALUE_STRING -> json.getText();
            default -> new Literal(json.getText());
        };
    }

    /** Returns a string, number or boolean as text. */
    public static String text(String name, @Nullable Object value) {
        if (value instanceof String text) {
            return text;
        } else if (value instanceof Literal literal) {
            return literal.text();
        }
        throw new IllegalArgumentException(Checks.quote(name) + " must be a string");
    }

    /** Returns a whole number that is not negative, quoted or not. */
    public static long whole(String name, @Nullable Object value) {
        String digits = value instanceof String || value instanceof Literal
                ? text(name, value).strip()
                : "";
        if (!digits.matches("\\d{1,18}(\\.0+)?")) {
            throw new IllegalArgumentException(Checks.quote(name) + " must be a whole number, 0 or more");
        }
        return Long.parseLong(digits.replaceFirst("\\..*", ""));
    }
}
