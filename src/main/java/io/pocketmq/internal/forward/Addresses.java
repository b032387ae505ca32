package io.pocketmq.internal.forward;

import io.pocketmq.internal.arguments.Checks;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a list of servers, so that a typing mistake is an error at the call and not an outage that never ends. */
public final class Addresses {
    private static final Pattern SEPARATOR = Pattern.compile("[,;\\s]+");
    private static final Pattern HOST_AND_PORT = Pattern.compile("(?:[\\w.-]+|\\[[\\w:.%]+\\]):(\\d{1,5})");

    private Addresses() {}

    /** Returns one or more {@code host:port}, from text that separates them by commas, semicolons or spaces. */
    public static List<String> parse(String what, String text) {
        List<String> addresses = SEPARATOR
                .splitAsStream(Checks.present(what, text))
                .filter(address -> !address.isEmpty())
                .toList();
        if (addresses.isEmpty()) {
            throw new IllegalArgumentException("The " + what + " is required: give at least one host:port");
        }
        for (String address : addresses) {
            Matcher matcher = HOST_AND_PORT.matcher(address);
            if (!matcher.matches()) {
                throw new IllegalArgumentException("The " + what + " " + Checks.quote(address) + " is not a host:port");
            }
            Checks.between("port of " + address, Integer.parseInt(matcher.group(1)), 1, 65_535);
        }
        return addresses;
    }
}
