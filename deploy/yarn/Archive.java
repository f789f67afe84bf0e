// Writes a zip file, which YARN unpacks in a container.
package weir.yarn;

import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

final class Archive implements Closeable {
  private final ZipOutputStream zip;

  Archive(OutputStream out) {
    zip = new ZipOutputStream(new BufferedOutputStream(out));
    zip.setLevel(Deflater.NO_COMPRESSION); // A cluster's network is faster than deflate.
  }

  void add(String name, Path file) throws IOException {
    zip.putNextEntry(new ZipEntry(name));
    Files.copy(file, zip);
  }

  void add(String name, byte[] content) throws IOException {
    zip.putNextEntry(new ZipEntry(name));
    zip.write(content);
  }

  @Override
  public void close() throws IOException {
    zip.close();
  }
}
