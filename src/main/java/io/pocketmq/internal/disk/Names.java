package io.pocketmq.internal.disk;

/** Splits a {@link Disk} name into its folder and its file. */
final class Names {
    private Names() {}

    static String folder(String name) {
        return name.substring(0, Math.max(0, name.indexOf('/')));
    }

    static String file(String name) {
        return name.substring(name.indexOf('/') + 1);
    }

    static String join(String folder, String file) {
        return folder.isEmpty() ? file : folder + '/' + file;
    }
}
