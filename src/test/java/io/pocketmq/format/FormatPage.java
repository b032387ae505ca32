package io.pocketmq.format;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import net.openhft.chronicle.bytes.Bytes;

/** Decodes bytes by following the tables of docs/format.md. It knows the page's notation, and no layout. */
final class FormatPage {
    private static final Pattern FIELD = Pattern.compile("\\| `(\\w+)` \\| `([^`]+)` \\|.*");
    private static final Pattern KIND = Pattern.compile("\\| (\\d+) \\| `([A-Z_]+)` \\|.*");
    private static final Pattern CONDITIONAL = Pattern.compile("(\\w+) if (\\w+)(?: >= (\\w+))?");
    private static final Pattern SIZED = Pattern.compile("bytes\\((\\w+)(?: - (\\d+))?\\)");

    /** Decoded fields, found by a dotted path. */
    record Fields(Map<String, Object> values) {
        Object get(String path) {
            String[] parts = path.split("\\.", 2);
            Object value = values.get(parts[0]);
            return parts.length == 1 ? value : ((Fields) value).get(parts[1]);
        }

        long number(String path) {
            return (Long) get(path);
        }

        byte[] bytes(String path) {
            return (byte[]) get(path);
        }

        String text(String path) {
            return new String(bytes(path), StandardCharsets.UTF_8);
        }

        List<Fields> list(String path) {
            return ((List<?>) get(path)).stream().map(Fields.class::cast).toList();
        }
    }

    final Map<Long, String> kinds = new TreeMap<>();

    /** The layouts that have not been used to decode anything. */
    final Set<String> unused = new TreeSet<>();

    private final Map<String, Map<String, String>> layouts = new HashMap<>();

    FormatPage() throws IOException {
        Map<String, String> layout = new LinkedHashMap<>();
        for (String line : Files.readAllLines(Path.of("docs", "format.md"))) {
            Matcher field = FIELD.matcher(line);
            Matcher kind = KIND.matcher(line);
            if (line.startsWith("#")) {
                layout = new LinkedHashMap<>();
                if (line.startsWith("### ")) {
                    layouts.put(line.substring(4), layout);
                }
            } else if (kind.matches()) {
                kinds.put(Long.valueOf(kind.group(1)), kind.group(2));
            } else if (field.matches()) {
                layout.put(field.group(1), field.group(2));
            }
        }
        unused.addAll(layouts.keySet());
    }

    Fields read(String layout, Bytes<?> in) {
        unused.remove(layout);
        Fields fields = new Fields(new LinkedHashMap<>());
        layouts.get(layout).forEach((name, type) -> fields.values().put(name, value(type, in, fields)));
        return fields;
    }

    /** Reads one layout after another, until no byte is left. */
    List<Fields> readAll(String layout, byte[] bytes) {
        Bytes<?> in = Bytes.wrapForRead(bytes);
        List<Fields> all = new ArrayList<>();
        while (in.readRemaining() > 0) {
            all.add(read(layout, in));
        }
        return all;
    }

    private Object value(String type, Bytes<?> in, Fields earlier) {
        Matcher conditional = CONDITIONAL.matcher(type);
        Matcher sized = SIZED.matcher(type);
        if (conditional.matches()) {
            long least = conditional.group(3) == null ? 1 : Long.decode(conditional.group(3));
            return earlier.number(conditional.group(2)) >= least ? value(conditional.group(1), in, earlier) : null;
        } else if (sized.matches()) {
            long size =
                    sized.group(1).matches("\\d+") ? Long.parseLong(sized.group(1)) : earlier.number(sized.group(1));
            return take(in, Math.max(0, size - (sized.group(2) == null ? 0 : Long.parseLong(sized.group(2)))));
        } else if (type.startsWith("list of ")) {
            List<Object> items = new ArrayList<>();
            for (int count = in.readInt(); count > 0; count--) {
                items.add(value(type.substring("list of ".length()), in, earlier));
            }
            return items;
        }
        return switch (type) {
            case "u8", "bool" -> (long) Byte.toUnsignedInt(take(in, 1)[0]);
            case "u16" -> (long) in.readUnsignedShort();
            case "i32" -> (long) in.readInt();
            case "i64" -> in.readLong();
            case "text" -> take(in, in.readInt());
            case "rest" -> take(in, in.readRemaining());
            default -> read(type, in);
        };
    }

    private static byte[] take(Bytes<?> in, long length) {
        byte[] bytes = new byte[(int) length];
        if (length > 0 && in.read(bytes) != length) {
            throw new AssertionError("The page asks for " + length + " bytes, which are not there");
        }
        return bytes;
    }
}
