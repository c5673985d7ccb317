// The units and abbreviations that a title spells in their own way, however a key or a field has them.
// The server's titles use this list too: it reads the words of the one template string here.

export const SPELLINGS =
  `Wh kWh MWh kW MW kV kVA kvar kvarh Hz kPa MPa hPa dB dBm CO2 NO2 SO2 O3 PM1 PM2.5 PM10 VOC TVOC
  AQI pH OEE KPI HVAC PUE PV UV SOC RSSI CPU GPU API URL IP HTTP SQL QPS SKU GMV DAU MAU VIP`.split(/\s+/);
