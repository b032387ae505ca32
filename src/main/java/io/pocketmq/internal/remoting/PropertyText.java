package io.pocketmq.internal.remoting;

import java.util.LinkedHashMap;
import java.util.Map;

/** RocketMQ's spelling of a message's properties: a name, U+0001, its value and U+0002, for each in turn. */
public final class PropertyText {
    public static final String TAGS = "TAGS";
    public static final String KEYS = "KEYS";
    public static final String UNIQUE_ID = "UNIQ_KEY";

    /** On a retry or a dead letter, the topic that the message was first sent to. */
    public static final String FIRST_TOPIC = "RETRY_TOPIC";

    private static final char AFTER_NAME = 1;
    private static final char AFTER_VALUE = 2;
    private static final char REPLACEMENT = 0xFFFD;

    private PropertyText() {}

    /** Reads properties. As on a real broker, one with an empty name or value is not there. */
    public static Map<String, String> parse(String text) {
        Map<String, String> properties = new LinkedHashMap<>();
        for (String pair : text.split(String.valueOf(AFTER_VALUE), -1)) {
            int split = pair.indexOf(AFTER_NAME);
            if (split > 0 && split < pair.length() - 1) {
                properties.put(pair.substring(0, split), pair.substring(split + 1));
            }
        }
        return properties;
    }

    /** Spells properties. A separator inside a name or a value becomes U+FFFD, so that it cannot start another property. */
    public static String format(Map<String, String> properties) {
        StringBuilder text = new StringBuilder();
        properties.forEach((name, value) -> text.append(
                        name.replace(AFTER_NAME, REPLACEMENT).replace(AFTER_VALUE, REPLACEMENT))
                .append(AFTER_NAME)
                .append(value.replace(AFTER_VALUE, REPLACEMENT))
                .append(AFTER_VALUE));
        return text.toString();
    }
}
