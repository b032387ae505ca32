package io.pocketmq.internal.remoting;

import io.pocketmq.internal.arguments.Checks;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A JSON object that a client sent. A member that is null counts as absent, and one of the wrong type is an {@link IllegalArgumentException}. */
public final class JsonObject {
    /** A number, as it was written. */
    record Numeral(String text) {}

    private final Map<String, Object> members;

    JsonObject(Map<String, Object> members) {
        this.members = members;
    }

    private <T> T get(String name, Class<T> type, @Nullable T absent) {
        Object value = members.getOrDefault(name, absent);
        if (!type.isInstance(value)) {
            throw new IllegalArgumentException(
                    "The JSON member " + Checks.quote(name) + (value == null ? " is missing" : " has the wrong type"));
        }
        return type.cast(value);
    }

    public String text(String name) {
        return get(name, String.class, null);
    }

    public String text(String name, String absent) {
        return get(name, String.class, absent);
    }

    public boolean bool(String name, boolean absent) {
        return get(name, Boolean.class, absent);
    }

    public int integer(String name) {
        try {
            return Integer.parseInt(get(name, Numeral.class, null).text());
        } catch (NumberFormatException e) {
            throw new IllegalArgumentException("The JSON member " + name + " is not a 32-bit whole number", e);
        }
    }

    public int integer(String name, int absent) {
        return members.containsKey(name) ? integer(name) : absent;
    }

    public JsonObject object(String name) {
        return get(name, JsonObject.class, null);
    }

    /** Returns an array of objects, which is empty if it is absent. */
    public List<JsonObject> objects(String name) {
        List<JsonObject> objects = new ArrayList<>();
        for (Object element : get(name, List.class, List.of())) {
            if (!(element instanceof JsonObject object)) {
                throw new IllegalArgumentException("The JSON member " + name + " must hold only objects");
            }
            objects.add(object);
        }
        return objects;
    }

    /** Returns an object of texts, which is empty if it is absent. Clients in other languages put numbers and booleans there too. */
    Map<String, String> texts(String name) {
        JsonObject object = get(name, JsonObject.class, new JsonObject(Map.of()));
        Map<String, String> texts = new HashMap<>();
        for (Map.Entry<String, Object> member : object.members.entrySet()) {
            Object value = member.getValue();
            if (value instanceof Numeral numeral) {
                texts.put(member.getKey(), numeral.text());
            } else {
                texts.put(member.getKey(), value instanceof Boolean ? value.toString() : object.text(member.getKey()));
            }
        }
        return texts;
    }
}
