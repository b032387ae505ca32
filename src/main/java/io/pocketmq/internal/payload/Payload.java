package io.pocketmq.internal.payload;

import io.pocketmq.internal.arguments.Checks;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The key, tag, properties, terms and body of a message, encoded as they are stored. Immutable.
 *
 * <pre>
 *  0  int32   the tag's String.hashCode(), or 0
 *  4  int32   length of the properties
 *  8  uint16  length of the key plus 1, or 0 for no key
 * 10  uint8   length of the tag
 * 11  key, tag, properties, and the body up to the end
 *
 * a property: uint16 length, name, uint16 length, value
 *
 * the terms, if there are any: a first property with an empty name, whose value is
 *     int64 time to live in milliseconds or 0, and then the de-duplication id or nothing
 * </pre>
 */
public final class Payload {
    public static final int HEADER_BYTES = 11;

    private static final int PROPERTIES_LENGTH = 4;
    private static final int KEY_LENGTH = 8;
    private static final int TAG_LENGTH = 10;
    private static final int TERMS_HEADER_BYTES = 2 * Short.BYTES + Long.BYTES;
    private static final int OBJECT_BYTES = 128;
    private static final byte[] NONE = {};

    /** A larger array is too costly to make before it is known that the key and the tag are ASCII. */
    private static final int SMALL_BODY_BYTES = 4096;

    private final byte[] bytes;
    private final int start;
    private final int length;
    private final int bodyLength;
    private final boolean hasKey;
    private final boolean hasTerms;

    // Decoded on first use. A race only repeats the work: each value is immutable.
    private @Nullable String key;
    private @Nullable Map<String, String> properties;
    private @Nullable Fingerprint fingerprint;
    private int keyHash;

    /** Wraps bytes that nobody changes while the payload is in use. */
    public Payload(byte[] bytes, int start, int length) {
        this.bytes = bytes;
        this.start = start;
        this.length = length;
        this.bodyLength = start + length - bodyStart(bytes, start);
        this.hasKey = keyLength(bytes, start) >= 0;
        this.hasTerms = LittleEndian.getInt(bytes, start + PROPERTIES_LENGTH) >= TERMS_HEADER_BYTES
                && LittleEndian.getUnsignedShort(bytes, propertiesStart()) == 0;
    }

    private Payload(byte[] bytes, int bodyLength, @Nullable String key, int keyHash) {
        this.bytes = bytes;
        this.start = 0;
        this.length = bytes.length;
        this.bodyLength = bodyLength;
        this.hasKey = key != null;
        this.hasTerms = false;
        this.key = key;
        this.keyHash = keyHash;
    }

    /** Checks the limits that hold for every store, and encodes. */
    public static Payload encode(
            @Nullable String key,
            @Nullable String tag,
            Map<String, String> properties,
            byte[] body,
            @Nullable String deduplicationId,
            long timeToLiveMillis) {
        Payload plain = properties.isEmpty() && deduplicationId == null && timeToLiveMillis == 0
                ? encodeAscii(key, tag, body)
                : null;
        return plain != null ? plain : encodeAny(key, tag, properties, body, deduplicationId, timeToLiveMillis);
    }

    /** Encodes the usual message in one pass. Returns null if the key or the tag is not ASCII, or if anything is too long. */
    private static @Nullable Payload encodeAscii(@Nullable String key, @Nullable String tag, byte[] body) {
        int keyLength = key == null ? 0 : key.length();
        int tagLength = tag == null ? 0 : tag.length();
        if (keyLength > Checks.KEY_BYTES || tagLength > Checks.TAG_BYTES || body.length > SMALL_BODY_BYTES) {
            return null;
        }
        int bodyStart = HEADER_BYTES + keyLength + tagLength;
        byte[] bytes = new byte[bodyStart + body.length];
        if ((key != null && !putAscii(key, bytes, HEADER_BYTES))
                || (tag != null && !putAscii(tag, bytes, HEADER_BYTES + keyLength))) {
            return null;
        }
        putHeader(bytes, key == null ? -1 : keyLength, tag, tagLength, 0);
        copy(body, bytes, bodyStart);
        return new Payload(bytes, body.length, key, Murmur2.hash(bytes, HEADER_BYTES, keyLength));
    }

    private static boolean putAscii(String text, byte[] target, int at) {
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c > Byte.MAX_VALUE) {
                return false;
            }
            target[at + i] = (byte) c;
        }
        return true;
    }

    private static void putHeader(
            byte[] bytes, int keyLength, @Nullable String tag, int tagLength, int propertiesLength) {
        LittleEndian.putInt(bytes, 0, tag == null ? 0 : tag.hashCode());
        LittleEndian.putInt(bytes, PROPERTIES_LENGTH, propertiesLength);
        LittleEndian.putShort(bytes, KEY_LENGTH, keyLength + 1);
        bytes[TAG_LENGTH] = (byte) tagLength;
    }

    private static Payload encodeAny(
            @Nullable String key,
            @Nullable String tag,
            Map<String, String> properties,
            byte[] body,
            @Nullable String deduplicationId,
            long timeToLiveMillis) {
        byte[] keyBytes = key == null ? NONE : Checks.utf8("key", key);
        byte[] tagBytes = tag == null ? NONE : Checks.utf8("tag", tag);
        byte[] propertyBytes = properties.isEmpty() ? NONE : encode(properties);
        Checks.bytes("key", keyBytes.length, Checks.KEY_BYTES);
        Checks.bytes("tag", tagBytes.length, Checks.TAG_BYTES);
        Checks.bytes("body", body.length, Checks.BODY_BYTES);
        byte[] id = deduplicationId == null ? NONE : Checks.utf8("de-duplication id", deduplicationId);
        if (deduplicationId != null) {
            Checks.between("length of the de-duplication id in bytes", id.length, 1, Checks.DEDUPLICATION_ID_BYTES);
        }
        if (deduplicationId != null || timeToLiveMillis != 0) {
            propertyBytes = withTerms(timeToLiveMillis, id, propertyBytes);
        }

        byte[] bytes = new byte[HEADER_BYTES + keyBytes.length + tagBytes.length + propertyBytes.length + body.length];
        putHeader(bytes, key == null ? -1 : keyBytes.length, tag, tagBytes.length, propertyBytes.length);
        int at = copy(keyBytes, bytes, HEADER_BYTES);
        copy(body, bytes, copy(propertyBytes, bytes, copy(tagBytes, bytes, at)));

        Payload payload = new Payload(bytes, 0, bytes.length);
        payload.key = key;
        payload.keyHash = Murmur2.hash(keyBytes, 0, keyBytes.length);
        payload.fingerprint = deduplicationId == null ? null : Fingerprint.of(id);
        return payload;
    }

    private static byte[] withTerms(long timeToLiveMillis, byte[] id, byte[] properties) {
        byte[] bytes = new byte[TERMS_HEADER_BYTES + id.length + properties.length];
        LittleEndian.putShort(bytes, Short.BYTES, Long.BYTES + id.length);
        LittleEndian.putLong(bytes, 2 * Short.BYTES, timeToLiveMillis);
        copy(properties, bytes, copy(id, bytes, TERMS_HEADER_BYTES));
        return bytes;
    }

    private static byte[] encode(Map<String, String> properties) {
        List<byte[]> texts = new ArrayList<>();
        long total = 0;
        for (Map.Entry<String, String> property : properties.entrySet()) {
            byte[] name = Checks.utf8("property name", property.getKey());
            byte[] value = Checks.utf8("property value", property.getValue());
            texts.add(name);
            texts.add(value);
            total += (long) name.length + value.length;
        }
        Checks.bytes("text of the properties", total, Checks.PROPERTY_BYTES);
        byte[] bytes = new byte[(int) total + Short.BYTES * texts.size()];
        int at = 0;
        for (byte[] text : texts) {
            LittleEndian.putShort(bytes, at, text.length);
            at = copy(text, bytes, at + Short.BYTES);
        }
        return bytes;
    }

    /** Encodes a body with no key, tag or property in place. The buffer's position does not change. */
    public static void encodeBare(ByteBuffer body, byte[] target, int at) {
        LittleEndian.putLong(target, at, 0);
        LittleEndian.putInt(target, at + HEADER_BYTES - Integer.BYTES, 0);
        body.get(body.position(), target, at + HEADER_BYTES, body.remaining());
    }

    private static int copy(byte[] source, byte[] target, int at) {
        System.arraycopy(source, 0, target, at, source.length);
        return at + source.length;
    }

    public static int tagHash(byte[] bytes, int start) {
        return LittleEndian.getInt(bytes, start);
    }

    /** Returns the length of the key, which follows the header, or -1 if there is none. */
    public static int keyLength(byte[] bytes, int start) {
        return LittleEndian.getUnsignedShort(bytes, start + KEY_LENGTH) - 1;
    }

    public static int tagStart(byte[] bytes, int start) {
        return start + HEADER_BYTES + Math.max(0, keyLength(bytes, start));
    }

    public static int tagLength(byte[] bytes, int start) {
        return bytes[start + TAG_LENGTH] & 0xff;
    }

    public static int bodyStart(byte[] bytes, int start) {
        return tagStart(bytes, start) + tagLength(bytes, start) + LittleEndian.getInt(bytes, start + PROPERTIES_LENGTH);
    }

    /** Returns where the body starts, or -1 unless every length inside the payload stays within it. */
    public static int checkedBodyStart(byte[] bytes, int start, int length) {
        if (length < HEADER_BYTES) {
            return -1;
        }
        int at = tagStart(bytes, start) + tagLength(bytes, start);
        long end = (long) at + LittleEndian.getInt(bytes, start + PROPERTIES_LENGTH);
        if (end < at || end > (long) start + length) {
            return -1;
        }
        return end == at ? at : checkedEndOfProperties(bytes, at, end);
    }

    private static int checkedEndOfProperties(byte[] bytes, int start, long end) {
        int at = start;
        if (at + Short.BYTES <= end && LittleEndian.getUnsignedShort(bytes, at) == 0 && !areTerms(bytes, at, end)) {
            return -1;
        }
        int texts = 0;
        for (; at + Short.BYTES <= end; texts++) {
            at += Short.BYTES + LittleEndian.getUnsignedShort(bytes, at);
        }
        return at == end && texts % 2 == 0 ? at : -1;
    }

    private static boolean areTerms(byte[] bytes, int at, long end) {
        if (at + TERMS_HEADER_BYTES > end) {
            return false;
        }
        int idLength = LittleEndian.getUnsignedShort(bytes, at + Short.BYTES) - Long.BYTES;
        long timeToLive = LittleEndian.getLong(bytes, at + 2 * Short.BYTES);
        return idLength >= 0
                && idLength <= Checks.DEDUPLICATION_ID_BYTES
                && timeToLive >= 0
                && timeToLive <= Checks.DELAY_MILLIS;
    }

    public int length() {
        return length;
    }

    /** Returns about the most heap that it takes, once its key and properties have been decoded. A small property grows most. */
    public int mostHeapBytes() {
        int propertyBytes = LittleEndian.getInt(bytes, start + PROPERTIES_LENGTH);
        return OBJECT_BYTES
                + length
                + 2 * keyLength(bytes, start)
                + (propertyBytes == 0 ? 0 : OBJECT_BYTES + 32 * propertyBytes);
    }

    /** Returns the array that holds the payload, which must not be changed. */
    public byte[] array() {
        return bytes;
    }

    public int start() {
        return start;
    }

    public int tagHash() {
        return tagHash(bytes, start);
    }

    public void copyTo(byte[] target, int at) {
        System.arraycopy(bytes, start, target, at, length);
    }

    public boolean hasKey() {
        return hasKey;
    }

    public @Nullable String key() {
        String decoded = key;
        if (decoded == null && hasKey()) {
            decoded = text(start + HEADER_BYTES, keyLength(bytes, start));
            key = decoded;
        }
        return decoded;
    }

    /** Returns the {@link Murmur2} hash of the key, if there is one. */
    public int keyHash() {
        int hash = keyHash;
        if (hash == 0) {
            hash = Murmur2.hash(bytes, start + HEADER_BYTES, Math.max(0, keyLength(bytes, start)));
            keyHash = hash;
        }
        return hash;
    }

    public @Nullable String tag() {
        int tagLength = tagLength(bytes, start);
        return tagLength == 0 ? null : text(tagStart(bytes, start), tagLength);
    }

    public Map<String, String> properties() {
        Map<String, String> decoded = properties;
        if (decoded == null) {
            Map<String, String> found = new LinkedHashMap<>();
            int end = bodyStart(bytes, start);
            for (int at = hasTerms ? after(after(propertiesStart())) : propertiesStart(); at < end; ) {
                int valueAt = after(at);
                found.put(prefixedText(at), prefixedText(valueAt));
                at = after(valueAt);
            }
            decoded = Collections.unmodifiableMap(found);
            properties = decoded;
        }
        return decoded;
    }

    private int propertiesStart() {
        return tagStart(bytes, start) + tagLength(bytes, start);
    }

    /** Returns whether it has a time to live or a de-duplication id, which release 1.0 could not read. */
    public boolean hasTerms() {
        return hasTerms;
    }

    /** Returns the time to live, or 0 for none. */
    public long timeToLiveMillis() {
        return hasTerms ? LittleEndian.getLong(bytes, propertiesStart() + 2 * Short.BYTES) : 0;
    }

    public @Nullable Duration timeToLive() {
        return timeToLiveMillis() == 0 ? null : Duration.ofMillis(timeToLiveMillis());
    }

    public @Nullable String deduplicationId() {
        return idLength() == 0 ? null : text(propertiesStart() + TERMS_HEADER_BYTES, idLength());
    }

    private int idLength() {
        return hasTerms ? LittleEndian.getUnsignedShort(bytes, propertiesStart() + Short.BYTES) - Long.BYTES : 0;
    }

    /** Returns what stands for the de-duplication id, if there is one. */
    public @Nullable Fingerprint fingerprint() {
        Fingerprint known = fingerprint;
        if (known == null && idLength() > 0) {
            int from = propertiesStart() + TERMS_HEADER_BYTES;
            known = Fingerprint.of(Arrays.copyOfRange(bytes, from, from + idLength()));
            fingerprint = known;
        }
        return known;
    }

    public int bodyLength() {
        return bodyLength;
    }

    public byte[] body() {
        return Arrays.copyOfRange(bytes, start + length - bodyLength, start + length);
    }

    public ByteBuffer bodyBuffer() {
        return ByteBuffer.wrap(bytes)
                .slice(start + length - bodyLength, bodyLength)
                .asReadOnlyBuffer();
    }

    private int after(int at) {
        return at + Short.BYTES + LittleEndian.getUnsignedShort(bytes, at);
    }

    private String prefixedText(int at) {
        return text(at + Short.BYTES, LittleEndian.getUnsignedShort(bytes, at));
    }

    private String text(int at, int textLength) {
        return new String(bytes, at, textLength, StandardCharsets.UTF_8);
    }

    /** Returns whether the content is the same, whatever the order of the properties. */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Payload p
                && Objects.equals(key(), p.key())
                && Objects.equals(tag(), p.tag())
                && properties().equals(p.properties())
                && Objects.equals(deduplicationId(), p.deduplicationId())
                && timeToLiveMillis() == p.timeToLiveMillis()
                && Arrays.equals(body(), p.body());
    }

    @Override
    public int hashCode() {
        return 31 * keyHash() + length;
    }

    @Override
    public String toString() {
        String keyText = key();
        String tagText = tag();
        return (keyText == null ? "" : "key=" + Checks.quote(keyText) + ", ")
                + (tagText == null ? "" : "tag=" + tagText + ", ") + bodyLength() + " bytes";
    }
}
