package io.pocketmq.internal.check;

import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.function.Consumer;

/** Runs a step, which is given the method's name, before each call on a disk or on one of its files. */
final class Interceptor {
    private Interceptor() {}

    static Disk around(Disk disk, Consumer<String> before) {
        return around(Disk.class, disk, before);
    }

    private static <T> T around(Class<T> type, T target, Consumer<String> before) {
        return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, (proxy, method, args) -> {
            before.accept(method.getName());
            try {
                Object result = method.invoke(target, args);
                return result instanceof DiskFile file ? around(DiskFile.class, file, before) : result;
            } catch (InvocationTargetException e) {
                throw e.getCause();
            }
        }));
    }
}
