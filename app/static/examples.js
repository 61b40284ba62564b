// The texts that the example buttons put into the form.

export const EXAMPLES = {
  News:
    "Emmanuel Macron met Friedrich Merz in Strasbourg on Monday, hours before the European Parliament voted on a " +
    "€2.5 billion loan to Ukraine. Macron later told Reuters that Airbus and Siemens would share the work.",
  Namesakes:
    "Mercury is the planet closest to the Sun, and NASA sent two probes to map it. " +
    "Apple and Microsoft rose on the Nasdaq, while Jordan signed a water treaty with Israel.",
  Sport: "Liverpool beat Barcelona 4-0 at Anfield in May 2019 to reach the final of the Champions League. 🎉 Klopp wept.",
  "Lower case": "just landed in tokyo, off to see radiohead before the train to kyoto",
  Deutsch:
    "Friedrich Merz reiste gestern nach Brüssel, um mit Ursula von der Leyen über die Ukraine zu sprechen. " +
    "Danach besuchte Merz ein Werk von Volkswagen in Spanien.",
  Français:
    "Emmanuel Macron a reçu le président du Brésil à Marseille, avant de partir pour Londres. " +
    "Selon Le Monde, Airbus et Renault espèrent signer des contrats en Chine.",
  Español:
    "Pedro Sánchez viajó ayer a Nueva York para hablar ante la ONU. " +
    "Mientras tanto, el Real Madrid ganó en Sevilla con dos goles de Kylian Mbappé.",
};
