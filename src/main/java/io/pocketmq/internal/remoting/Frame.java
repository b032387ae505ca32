package io.pocketmq.internal.remoting;

import io.pocketmq.internal.arguments.Checks;
import java.util.LinkedHashMap;
import java.util.Map;

/** A request or an answer. Nobody changes its fields or its body once it is made. */
public final class Frame {
    /** The number of RocketMQ 5.3.3. A client that is given a lower one switches features off, such as SQL filters. */
    public static final int VERSION = 479;

    static final int ANSWER = 1;
    static final int ONE_WAY = 2;

    private static final byte[] EMPTY = {};

    /**
     * What a frame says besides its fields and its body.
     *
     * @param id what ties an answer to its request; RocketMQ calls it "opaque"
     */
    record Head(int code, int flags, int id, int version, String language, String remark) {}

    private final Head head;
    private final Map<String, String> fields;
    private final byte[] body;

    Frame(Head head, Map<String, String> fields, byte[] body) {
        this.head = head;
        this.fields = fields;
        this.body = body;
    }

    /** Makes a frame from a code and its fields, given as names and values in turn. */
    public static Frame of(int code, Object... namesAndValues) {
        return new Frame(new Head(code, 0, 0, VERSION, "JAVA", ""), Map.of(), EMPTY).with(namesAndValues);
    }

    public static Frame success(Object... namesAndValues) {
        return of(AnswerCode.SUCCESS, namesAndValues);
    }

    /** Makes a successful answer whose body is a JSON object. */
    public static Frame json(Map<?, ?> body) {
        return success().withBody(JsonWriter.write(body));
    }

    /** Returns this frame with more fields. */
    public Frame with(Object... namesAndValues) {
        Map<String, String> more = new LinkedHashMap<>(fields);
        for (int i = 0; i < namesAndValues.length; i += 2) {
            more.put((String) namesAndValues[i], namesAndValues[i + 1].toString());
        }
        return new Frame(head, more, body);
    }

    public Frame withBody(byte[] newBody) {
        return new Frame(head, fields, newBody);
    }

    public Frame withRemark(String remark) {
        return new Frame(new Head(head.code, head.flags, head.id, head.version, head.language, remark), fields, body);
    }

    /** Returns this frame as the endpoint sends it. */
    Frame addressed(int flags, int id) {
        return new Frame(new Head(head.code, flags, id, VERSION, "JAVA", head.remark), fields, body);
    }

    Head head() {
        return head;
    }

    public int code() {
        return head.code;
    }

    public int version() {
        return head.version;
    }

    public String language() {
        return head.language;
    }

    public String remark() {
        return head.remark;
    }

    public boolean isOneWay() {
        return (head.flags & ONE_WAY) != 0;
    }

    boolean isAnswer() {
        return (head.flags & ANSWER) != 0;
    }

    public Map<String, String> fields() {
        return fields;
    }

    public byte[] body() {
        return body;
    }

    /** Reads the body as a JSON object. */
    public JsonObject json() {
        return JsonReader.readObject(body);
    }

    public String text(String name) {
        String value = fields.get(name);
        if (value == null) {
            throw new IllegalArgumentException("Request " + head.code + " lacks the field " + name);
        }
        return value;
    }

    public String text(String name, String absent) {
        return fields.getOrDefault(name, absent);
    }

    public long number(String name) {
        try {
            return Long.parseLong(text(name));
        } catch (NumberFormatException e) {
            throw new IllegalArgumentException(
                    "The field " + name + " is " + Checks.quote(text(name)) + ", which is not a whole number", e);
        }
    }

    public long number(String name, long absent) {
        return fields.containsKey(name) ? number(name) : absent;
    }

    public int integer(String name) {
        return (int) Checks.between("field " + name, number(name), Integer.MIN_VALUE, Integer.MAX_VALUE);
    }

    public int integer(String name, int absent) {
        return fields.containsKey(name) ? integer(name) : absent;
    }

    public boolean isTrue(String name) {
        return Boolean.parseBoolean(fields.get(name));
    }
}
